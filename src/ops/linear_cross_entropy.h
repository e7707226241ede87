#ifndef OPS_LINEAR_CROSS_ENTROPY_H
#define OPS_LINEAR_CROSS_ENTROPY_H

#include "autograd/tape.h"

/* How many logits of a row exist at a time. */
enum { LOGIT_CHUNK = PRODUCT_DEPTH };

/* The cross-entropy of x weight^T against `targets`, without the logits in between. */
Tensor *linear_cross_entropy(Tape *tape, Tensor *x, Tensor *weight, Tensor *targets);

#endif
