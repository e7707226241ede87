/* Training sequences. Nothing advances: a sequence follows from the seed, the step and its number in
 * the whole batch, so a thread, a machine or a resumed run can fill any slice alone. */
#ifndef TOKENS_BATCHES_H
#define TOKENS_BATCHES_H

#include "tokens/tokens.h"

typedef struct {
    const Tokens *tokens; /* more than `length` of them */
    int length;           /* of a sequence */
    int sequences;        /* in a whole step */
    uint64_t seed;
    bool shuffled; /* passes over the text without replacement, instead of uniformly random windows */
} Batches;

/* Where in the text a sequence starts. Steps count from 0. Among documents, their starts are favoured. */
size_t batches_start(const Batches *batches, int64_t step, int sequence);

/* Fills inputs and targets [count, length] with the step's sequences from `first` on. */
void batches_fill(const Batches *batches, int64_t step, int first, int count, int32_t *inputs,
                  int32_t *targets);

#endif
