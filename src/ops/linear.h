/* The parts of the linear op, for what builds on it. */
#ifndef OPS_LINEAR_H
#define OPS_LINEAR_H

#include "autograd/tape.h"

enum { LINEAR_X, LINEAR_WEIGHT, LINEAR_RESIDUAL, LINEAR_INPUTS };

void linear_forward(const Node *node);
void linear_backward(const Node *node);

/* tape_record for an op whose accepted inputs begin with those three, with their checks. */
Node *linear_record(Tape *tape, const Op *op, Tensor *const inputs[MAX_INPUTS], const void *options,
                    size_t options_size);

#endif
