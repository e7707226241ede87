/* The gradient of a batch, on every thread of every rank. */
#ifndef STEP_GRADIENT_H
#define STEP_GRADIENT_H

#include "step/replicas.h"
#include "step/stepper.h"

typedef struct Gradient Gradient;

/* For batches of the model's settings. It checks that it fits in memory beside `other_bytes`. */
Status gradient_create(Model *model, const Machine *machine, Team *team, size_t other_bytes,
                       Gradient **gradient, Error *error);

void gradient_free(Gradient *gradient);

/* As stepper_gradient. */
StepResult gradient_compute(Gradient *gradient, const int32_t *inputs, const int32_t *targets, int64_t step);

const Replicas *gradient_replicas(const Gradient *gradient);

#endif
