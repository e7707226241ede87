#ifndef OPS_SCALE_H
#define OPS_SCALE_H

#include "autograd/tape.h"

/* factor * x, element by element. */
Tensor *scale_by(Tape *tape, Tensor *x, float factor);

#endif
