/* The architectures of other programs that are exactly ours under some settings, and their names for our
 * weights. Nothing here depends on the direction in which the weights travel. */
#ifndef INTEROP_ARCHITECTURE_H
#define INTEROP_ARCHITECTURE_H

#include "model/model.h"

/* The constants of our norms and rotary positions. */
#define INTEROP_NORM_EPSILON 1e-5
#define INTEROP_ROPE_BASE 10000.0

typedef enum { FORMAT_HF, FORMAT_GGUF, FORMAT_COUNT } Format;

enum {
    GAIN = 1,         /* our [1, n] is their vector [n] */
    BIASED = 2,       /* they also have a bias, which is zeros for us */
    TRANSPOSED = 4,   /* transformers stores it [in, out] (GPT-2's Conv1D); GGUF as we do */
    ROTATED = 8,      /* RoPE acts on its output, and GGUF pairs the channels differently */
    BY_TOKEN = 16,    /* it has a row for each token */
    BY_POSITION = 32, /* it has a row for each position */
};

enum { MAX_STACKED = 3, MAX_MAPPINGS = 10 };

typedef struct {
    const char *ours[MAX_STACKED]; /* several are stacked, each below the last */
    const char *theirs[FORMAT_COUNT];
    int traits;
} Mapping;

typedef struct {
    const char *name, *type; /* for people, and for both formats' loaders */
    int pos, norm, ffn;
    const char *blocks[FORMAT_COUNT];                 /* what a block's number follows */
    Mapping outer[MAX_MAPPINGS], block[MAX_MAPPINGS]; /* each ends with an empty one */
} Architecture;

extern const Architecture GPT2, LLAMA;

/* The architecture that computes what the model does. If there is none, the message names each setting in
 * the way of the nearest one, and what to train with. */
Status architecture_of(const Model *model, const Architecture **architecture, Error *error);

#endif
