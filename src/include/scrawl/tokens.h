/* A model's input and output as numbers: the ids of a text, and the logits of what follows each. */
#ifndef SCRAWL_TOKENS_H
#define SCRAWL_TOKENS_H

#include <stdint.h>

#include "model.h"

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
