#ifndef OPS_HISTORY_H
#define OPS_HISTORY_H

#include "autograd/tape.h"

/* The rows of x at every position so far. On an ordinary tape that is x itself. On a decoding tape it
 * is a cache [batch, capacity, cols] into which x is written at the tape's position; later rows are
 * stale, so the reader must be causal. */
Tensor *history_of(Tape *tape, Tensor *x);

#endif
