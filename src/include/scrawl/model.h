/* A trained language model: its settings, vocabulary and weights. Nothing here changes a model, so
 * any number of threads may use one at once. */
#ifndef SCRAWL_MODEL_H
#define SCRAWL_MODEL_H

#include <stddef.h>

#include "settings.h"

typedef struct scrawl_model scrawl_model;

/* Loads a model file, or the model in a run's folder. The caller frees it. Errors: SCRAWL_IO_FAILED,
 * SCRAWL_NO_MEMORY, and SCRAWL_BAD_INPUT for a truncated, altered, foreign or newer file. */
SCRAWL_API scrawl_status scrawl_model_load(const char *path, scrawl_model **model, scrawl_error *error);

/* Writes a model file. One that is already at `path` is replaced whole or not at all.
 * Errors: SCRAWL_IO_FAILED, SCRAWL_NO_MEMORY. */
SCRAWL_API scrawl_status scrawl_model_save(const scrawl_model *model, const char *path, scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_model_free(scrawl_model *model);

/* The settings that it was trained with. The model owns them. */
SCRAWL_API const scrawl_settings *scrawl_model_settings(const scrawl_model *model);

SCRAWL_API size_t scrawl_model_parameter_count(const scrawl_model *model);
SCRAWL_API int scrawl_model_vocabulary_size(const scrawl_model *model);

/* The length of a token's text, of which it writes the first `size` bytes, with no NUL after them. A
 * character is in UTF-8. 0 for an id outside the vocabulary. */
SCRAWL_API size_t scrawl_model_token(const scrawl_model *model, int id, char *text, size_t size);

#endif
