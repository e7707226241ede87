/* A model in the formats of other programs, where they have an architecture that is exactly ours. */
#ifndef SCRAWL_EXPORT_H
#define SCRAWL_EXPORT_H

#include "model.h"

/* Start from {.size = sizeof(scrawl_export_options)}: later releases may add fields. */
typedef struct {
    size_t size;
    bool force;         /* replace files that are in the way, but never a model or a state of scrawl's own */
    scrawl_notes notes; /* told what was added for the loader's sake, and where it will stop */
    const char *type;   /* of the matrices in a GGUF file: "f32" (or NULL), "f16" or "q8_0" */
} scrawl_export_options;

/* What the model exports as: "GPT-2", "Llama", "Qwen2" or "Qwen3", which is never freed. Errors:
 * SCRAWL_NO_MEMORY, and SCRAWL_BAD_INPUT, which names each setting in the way and what to train with. */
SCRAWL_API scrawl_status scrawl_export_architecture(const scrawl_model *model, const char **name,
                                                    scrawl_error *error);

/* Whether the model can be written in a format. "hf" is a folder for transformers and "gguf" a file for
 * llama.cpp, both with any adapters merged; "peft" is a folder of the adapters alone. Errors: those above,
 * SCRAWL_BAD_USAGE for an unknown format, and SCRAWL_BAD_INPUT with the reason. */
SCRAWL_API scrawl_status scrawl_export_check(const scrawl_model *model, const char *format,
                                             scrawl_error *error);

/* Writes the model at `path`, and makes missing folders. `options` may be NULL. Errors: those above,
 * SCRAWL_BAD_USAGE for a type that the format lacks, SCRAWL_BAD_INPUT for a file in the way, and
 * SCRAWL_IO_FAILED. A refusal writes nothing. */
SCRAWL_API scrawl_status scrawl_export(const scrawl_model *model, const char *format, const char *path,
                                       const scrawl_export_options *options, scrawl_error *error);

#endif
