/* When each tensor is needed: what the memory plan is made from. */
#ifndef AUTOGRAD_LIVES_H
#define AUTOGRAD_LIVES_H

#include "autograd/tape.h"

/* Fills in the plan's findings in every tensor and node. `loss` may be NULL. */
void trace_lives(Tape *tape, const Tensor *loss);

#endif
