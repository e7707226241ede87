/* AdamW over a set of parameters, with Muon for the matrices if chosen. */
#ifndef OPTIM_OPTIMIZER_H
#define OPTIM_OPTIMIZER_H

#include "autograd/parameters.h"
#include "kernels/machine.h"
#include "settings/settings.h"

typedef struct Optimizer Optimizer;

/* For parameters that have their values and gradients. It keeps the settings' optimizer, rates, weight
 * decay and clip. */
Status optimizer_create(Parameters *parameters, const Settings *settings, const Machine *machine,
                        Optimizer **optimizer, Error *error);

void optimizer_free(Optimizer *optimizer);

/* The running means of the gradient and of its square, as flat arrays. Muon's momentum is in the first. */
float *optimizer_moment(const Optimizer *optimizer, int which);

/* A meeting, after which every rank has all of Muon's momentum. */
void optimizer_gather(Optimizer *optimizer);

/* Update number `step`, from 0, by gradients whose norm is `gradient_norm`. */
void optimizer_update(Optimizer *optimizer, int64_t step, double rate_share, double gradient_norm);

#endif
