/* Low-rank adapters (LoRA; Hu et al., 2021).       W: [out, in]; A: [rank, in]; B: [out, rank]
 *
 *   y = x W^T + s (x A^T) B^T
 *
 * That is a linear layer with the weight W + s B A. W is frozen, and A and B are small, so their gradients
 * and the optimizer's state cost next to nothing. B starts at zero, and so the model starts as it was.
 * ops/linear.c does the arithmetic. */
#ifndef MODEL_LORA_H
#define MODEL_LORA_H

#include "ops/linear.h"
#include "settings/settings.h"

/* Gives the layer an adapter, unless `lora-targets` leaves its weight out. A and B are the parameters
 * <weight>.lora_a and <weight>.lora_b. */
void lora_adapt(Tape *tape, const Settings *settings, LinearLayer *layer);

/* Leaves an error on the tape if `lora-targets` names a matrix that the recorded block does not have. */
void lora_check_targets(Tape *tape, const Settings *settings, const char *block);

/* Whether a parameter of this name is an A or a B. */
bool lora_is_adapter(const char *name);

#endif
