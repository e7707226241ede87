/* Dividing what was read into a text to train on and one to validate on. Both keep the ids of the draft. */
#ifndef TOKENS_SPLIT_H
#define TOKENS_SPLIT_H

#include "tokens/reader.h"

/* From this many files on, a running text validates on whole files. The ends of short ones would never be
 * trained on if each gave up its last part. */
enum { WHOLE_FILES = 10 };

/* The caller frees both texts, even after a failure. */
typedef struct {
    Tokens training, validation;
    size_t training_documents, validation_documents;
} Split;

/* The draft holds the texts to train on up to `boundary`, and after it any that was named for validation.
 * `fraction` is the share of the former to hold out. The draft is left without tokens. */
Status split_text(Reader *reader, size_t boundary, double fraction, Split *split);

/* The documents of [first, end) after a first boundary, shuffled in a way that depends on neither their order
 * nor a seed. In a sorted list each one gives away how the next begins, which a model would learn. */
Status split_shuffle(const Draft *draft, size_t first, size_t end, Tokens *tokens, Error *error);

#endif
