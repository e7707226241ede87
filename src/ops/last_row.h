#ifndef OPS_LAST_ROW_H
#define OPS_LAST_ROW_H

#include "autograd/tape.h"

/* [batch, rows, n] to [batch, 1, n], on a decoding tape. */
Tensor *last_row(Tape *tape, Tensor *x);

#endif
