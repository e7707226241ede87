/* A yardstick for a trained model: what counting alone achieves on the same text. */
#ifndef TOKENS_NGRAM_H
#define TOKENS_NGRAM_H

#include "tokens/corpus.h"

enum {
    NGRAM_ORDER = 5,              /* a character is predicted from the four before it */
    NGRAM_MAX_TRAINING = 4 << 20, /* of a longer text, evenly spread pieces of this total are counted */
    NGRAM_MAX_VALIDATION = 1 << 20
};

/* Mean cross-entropy in nats of each validation character after the first, under an interpolated
 * Kneser-Ney model of the training text. Counting stops early if it would pass 64 MB, which takes
 * several hundred thousand characters of a script with thousands. There must be validation text. */
Status ngram_loss(const Corpus *corpus, double *loss, Error *error);

#endif
