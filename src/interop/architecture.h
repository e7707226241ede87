/* The architectures of other programs that are exactly ours under some settings, and their names for our
 * weights. Nothing here depends on the direction in which the weights travel. */
#ifndef INTEROP_ARCHITECTURE_H
#define INTEROP_ARCHITECTURE_H

#include "model/model.h"

/* A PEFT adapter has the names of FORMAT_HF. */
typedef enum { FORMAT_HF, FORMAT_GGUF, FORMAT_COUNT } Format;

enum {
    VECTOR = 1,       /* our [1, n] is their [n] */
    BIASED = 2,       /* they have a bias even if we have none */
    TRANSPOSED = 4,   /* transformers stores it [in, out] (GPT-2's Conv1D); GGUF as we do */
    ROTATED = 8,      /* RoPE acts on its output, and GGUF's Llama pairs the channels differently */
    BY_TOKEN = 16,    /* it has a row for each token */
    BY_POSITION = 32, /* it has a row for each position */
};

enum { MAX_STACKED = 3 };

typedef struct {
    const char *ours[MAX_STACKED]; /* several are stacked, each below the last */
    const char *theirs[FORMAT_COUNT];
    int traits;
} Mapping;

typedef struct {
    const char *name, *type, *class_name; /* for people, for both formats' loaders, and for transformers */
    int pos, norm, ffn, biases;
    bool qk_norm;
    const char *trunk;            /* transformers puts this before every name but the head's */
    const char *blocks;           /* and this, after the trunk, before a block's number */
    const Mapping *outer, *block; /* each list ends with an empty one */
} Architecture;

extern const Architecture GPT2, LLAMA, QWEN2, QWEN3;

/* The one that transformers calls `type`, or NULL. */
const Architecture *architecture_find(const char *type);

/* The table's defaults, with what the architecture fixes. */
Settings architecture_settings(const Architecture *architecture);

/* The architecture that computes what the model does. If there is none, the message names each setting in
 * the way of the nearest one, and what to train with. */
Status architecture_of(const Model *model, const Architecture **architecture, Error *error);

/* One tensor of theirs, and the weights of ours that it holds. */
typedef struct {
    char module[64], name[80]; /* the name is the module's, with .weight or .bias after it */
    const Mapping *mapping;
    int traits;                      /* those of the mapping that apply to this tensor in this format */
    Parameter *weights[MAX_STACKED]; /* of one shape; NULL for a bias that we lack */
    int count;
    int rows, cols; /* of each weight */
} Link;

typedef Status LinkVisitor(void *context, const Link *link, Error *error);

/* Calls `visit` for each tensor that the model has in this format, until one call fails. */
Status architecture_walk(const Architecture *architecture, Format format, const Model *model,
                         LinkVisitor *visit, void *context, Error *error);

#endif
