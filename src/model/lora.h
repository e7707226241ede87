/* Which matrices W get a low-rank adapter, W + s B A, and how it starts: B is zero, and so the model starts
 * as it was. ops/linear_layer.c has the arithmetic. */
#ifndef MODEL_LORA_H
#define MODEL_LORA_H

#include "ops/linear_layer.h"
#include "settings/settings.h"

/* Gives the layer an adapter, unless `lora-targets` leaves its weight out. A and B are the parameters
 * <weight>.lora_a and <weight>.lora_b. */
void lora_adapt(Tape *tape, const Settings *settings, LinearLayer *layer);

/* Leaves an error on the tape if `lora-targets` names a matrix that the recorded block does not have. */
void lora_check_targets(Tape *tape, const Settings *settings, const char *block);

/* Whether a parameter of this name is an A or a B. */
bool lora_is_adapter(const char *name);

#endif
