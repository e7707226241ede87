/* One training step: forward, backward, clipping and the optimizer's update. It allocates nothing.
 * In a team, the gradient and the update are meetings, and leave all ranks the same bits. */
#ifndef STEP_STEPPER_H
#define STEP_STEPPER_H

#include "step/replicas.h"
#include "team/team.h"

typedef struct Stepper Stepper;

/* Trains `model` in place, by its own settings, in which dropout and steps are no longer auto.
 * Refuses a step that does not fit in memory before taking any. */
Status stepper_create(Model *model, const Machine *machine, Team *team, Stepper **stepper, Error *error);

void stepper_free(Stepper *stepper);

typedef struct {
    double loss;          /* mean over the targets that are there; 0 if none is */
    double gradient_norm; /* before clipping */
} StepResult;

/* Leaves the gradient of the mean loss in the model's parameters. `inputs` and `targets` are
 * [batch * accumulate, context]; `step` counts from 0, and decides the dropout masks and a growing context.
 * A negative target is absent: its position is read but not scored. Every rank is given the whole batch. */
StepResult stepper_gradient(Stepper *stepper, const int32_t *inputs, const int32_t *targets, int64_t step);

/* Clips that gradient and updates the weights, at `rate_share` times the peak learning rates.
 * Call it only after a finite result. */
void stepper_update(Stepper *stepper, int64_t step, double rate_share);

/* The tapes that a step replays, to time them or count their arithmetic. */
const Replicas *stepper_replicas(const Stepper *stepper);

/* A flat array in the layout of the model's parameters. */
typedef struct {
    const char *name;
    float *values;
} StateArray;

enum { STATE_ARRAYS = 3 };

/* A meeting that starts with a check, and completes the arrays below on every rank. Between such calls, each
 * has parts of them. */
Status stepper_gather(Stepper *stepper, Error *error);

/* Lists all that a step depends on besides its number: the weights and the optimizer's moments.
 * Write to them between steps to resume a run. */
void stepper_state(Stepper *stepper, StateArray arrays[STATE_ARRAYS]);

#endif
