/* How well a model predicts a text. It reads consecutive windows of `context` characters, and
 * predicts each character after the first once. */
#ifndef SCRAWL_SCORE_H
#define SCRAWL_SCORE_H

#include <stdint.h>

#include "model.h"

typedef struct {
    double loss;        /* mean cross-entropy, in nats a character */
    int64_t characters; /* predicted */
    int64_t unknown;    /* of those, outside the vocabulary: each costs ln(vocabulary size) */
} scrawl_score;

/* Scores files, folders, .gz files, pipes or "-" as one text, split into characters and lines as the
 * model's training text was. `settings` and `notes` may be NULL. Of the settings, it takes those that
 * were set among context, encoding, keep-boilerplate, threads, precision and products.
 * Errors: SCRAWL_IO_FAILED, SCRAWL_NO_MEMORY, SCRAWL_BAD_INPUT for an unreadable or empty text, and
 * SCRAWL_BAD_USAGE for a context longer than the model's learned positions or gating weights. */
SCRAWL_API scrawl_status scrawl_score_files(const scrawl_model *model, const char *const *paths,
                                            int path_count, const scrawl_settings *settings,
                                            const scrawl_notes *notes, scrawl_score *score,
                                            scrawl_error *error);

/* The same for a UTF-8 string of two characters or more. As in a prompt, a character outside the
 * vocabulary is an error that names it. */
SCRAWL_API scrawl_status scrawl_score_string(const scrawl_model *model, const char *text,
                                             const scrawl_settings *settings, const scrawl_notes *notes,
                                             scrawl_score *score, scrawl_error *error);

#endif
