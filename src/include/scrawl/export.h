/* A model in the formats of other programs, where they have an architecture that is exactly ours. */
#ifndef SCRAWL_EXPORT_H
#define SCRAWL_EXPORT_H

#include "model.h"

/* Start from {.size = sizeof(scrawl_export_options)}: later releases may add fields. */
typedef struct {
    size_t size;
    bool force;         /* replace files that are in the way, but never a model or a state of scrawl's own */
    scrawl_notes notes; /* told what was added for the loader's sake, and where it will stop */
} scrawl_export_options;

/* What the model exports as: "GPT-2" or "Llama", which is never freed. Errors: SCRAWL_NO_MEMORY, and
 * SCRAWL_BAD_INPUT, which names each setting in the way and what to train with. */
SCRAWL_API scrawl_status scrawl_export_architecture(const scrawl_model *model, const char **name,
                                                    scrawl_error *error);

/* Writes the model at `path`, and makes missing folders. The format "hf" is a folder for transformers, and
 * "gguf" a file for llama.cpp. `options` may be NULL. Errors: those above, SCRAWL_BAD_USAGE for an unknown
 * format, SCRAWL_BAD_INPUT for a file in the way, and SCRAWL_IO_FAILED. A refusal writes nothing. */
SCRAWL_API scrawl_status scrawl_export(const scrawl_model *model, const char *format, const char *path,
                                       const scrawl_export_options *options, scrawl_error *error);

#endif
