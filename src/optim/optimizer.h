/* AdamW over a set of parameters, with Muon for the matrices if chosen. */
#ifndef OPTIM_OPTIMIZER_H
#define OPTIM_OPTIMIZER_H

#include "autograd/parameters.h"
#include "kernels/machine.h"
#include "settings/settings.h"

typedef struct Optimizer Optimizer;

/* Optimizers that hold the same weights can share Muon's work: this one then updates only the matrices whose
 * number, modulo `parts`, is `part`, and keeps their momentum alone. {0, 1} is all the work. */
typedef struct {
    int part, parts;
} Share;

/* For parameters that have their values and gradients. It keeps the settings' optimizer, rates, weight
 * decay and clip. */
Status optimizer_create(Parameters *parameters, const Settings *settings, const Machine *machine, Share share,
                        Optimizer **optimizer, Error *error);

void optimizer_free(Optimizer *optimizer);

/* The running means of the gradient and of its square, as flat arrays. Muon's momentum is in the first. */
float *optimizer_moment(const Optimizer *optimizer, int which);

/* Muon's matrix of this number, or NULL past the last. */
const Parameter *optimizer_matrix(const Optimizer *optimizer, int number);

/* Update number `step`, from 0, by gradients whose norm is `gradient_norm`. */
void optimizer_update(Optimizer *optimizer, int64_t step, double rate_share, double gradient_norm);

#endif
