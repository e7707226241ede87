#ifndef OPS_NORM_H
#define OPS_NORM_H

#include "autograd/tape.h"

/* scrawl_layer_norm if `centre`, and otherwise scrawl_rms_norm, with any epsilon. */
Tensor *normalise(Tape *tape, Tensor *x, Tensor *gain, bool centre, float epsilon);

#endif
