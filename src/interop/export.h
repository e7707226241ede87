/* A model in the formats of other programs, where they have an architecture that is exactly ours. */
#ifndef INTEROP_EXPORT_H
#define INTEROP_EXPORT_H

#include "model/model.h"

typedef enum {
    EXPORT_HF,  /* a folder for transformers */
    EXPORT_GGUF /* a file for llama.cpp */
} ExportFormat;

typedef enum { ARCHITECTURE_GPT2, ARCHITECTURE_LLAMA } Architecture;

/* "GPT-2" or "Llama". */
const char *architecture_name(Architecture architecture);

/* The architecture that computes what these settings do; both formats have both. If there is none,
 * the message names each setting in the way of the nearest one, and what to train with. */
Status export_architecture(const Settings *settings, Architecture *architecture, Error *error);

/* Writes nothing if the model has no equivalent, or if a file is in the way and `replace` is false.
 * Never replaces a model or a state of our own. Makes missing folders. */
Status export_model(const Model *model, ExportFormat format, const char *path, bool replace,
                    const Notes *notes, Error *error);

#endif
