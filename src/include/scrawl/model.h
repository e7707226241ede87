/* A trained language model: its settings, vocabulary and weights. Nothing here changes a model, so
 * any number of threads may use one at once. */
#ifndef SCRAWL_MODEL_H
#define SCRAWL_MODEL_H

#include <stddef.h>
#include <stdint.h>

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

/* The ids of a UTF-8 string. It writes at most `room` of them, and sets `count` to how many there are, so a
 * call with no room asks for the size. Errors: SCRAWL_NO_MEMORY, and one that names a character outside the
 * vocabulary. */
SCRAWL_API scrawl_status scrawl_tokenize(const scrawl_model *model, const char *text, int32_t *ids,
                                         size_t room, size_t *count, scrawl_error *error);

/* The bytes of `count` ids, with no NUL after them. `room` and `size` are as above.
 * Errors: SCRAWL_BAD_USAGE for an id outside the vocabulary. */
SCRAWL_API scrawl_status scrawl_detokenize(const scrawl_model *model, const int32_t *ids, size_t count,
                                           char *text, size_t room, size_t *size, scrawl_error *error);

/* Reads `count` ids as one window, and fills `logits` [count, vocabulary size]: the softmax of row i is the
 * distribution of what follows id i. Of `settings`, which may be NULL, it takes the machine settings.
 * Errors: SCRAWL_NO_MEMORY, and SCRAWL_BAD_USAGE for no ids, one outside the vocabulary, or more than the
 * model's learned positions or gating weights cover. */
SCRAWL_API scrawl_status scrawl_logits(const scrawl_model *model, const int32_t *ids, int count,
                                       const scrawl_settings *settings, float *logits, scrawl_error *error);

#endif
