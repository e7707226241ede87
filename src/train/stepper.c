#include "train/stepper.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "kernels/parallel.h"
#include "train/gradient.h"
#include "train/optimizer.h"

struct Stepper {
    Model *model;
    Model *average; /* or NULL */
    Machine machine;
    Gradient *gradient;
    Optimizer *optimizer;
    double gradient_norm;
    float newest_share; /* of the average, in the update under way */
};

static Status build(Stepper *stepper, Error *error) {
    Model *model = stepper->model;
    bool averaged = model->settings.average > 0;
    size_t array_bytes = size_multiply(model->parameters->size, sizeof(float));
    TRY(gradient_create(model, &stepper->machine, size_multiply(array_bytes, 2 + averaged),
                        &stepper->gradient, error));
    TRY(optimizer_create(model->parameters, &model->settings, &stepper->machine, &stepper->optimizer, error));
    if (averaged) {
        TRY(model_create_zeroed(&model->settings, &model->vocabulary, &stepper->average, error));
        memcpy(stepper->average->parameters->values, model->parameters->values, array_bytes);
    }
    return SCRAWL_OK;
}

Status stepper_create(Model *model, const Machine *machine, Stepper **stepper, Error *error) {
    Stepper *made = *stepper = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "training");
    *made = (Stepper){.model = model, .machine = *machine};
    Status status = build(made, error);
    if (status != SCRAWL_OK) {
        stepper_free(made);
        *stepper = NULL;
    }
    return status;
}

void stepper_free(Stepper *stepper) {
    if (!stepper)
        return;
    gradient_free(stepper->gradient);
    optimizer_free(stepper->optimizer);
    model_free(stepper->average);
    free(stepper);
}

StepResult stepper_gradient(Stepper *stepper, const int32_t *inputs, const int32_t *targets, int64_t step) {
    StepResult result = gradient_compute(stepper->gradient, inputs, targets, step);
    stepper->gradient_norm = result.gradient_norm;
    return result;
}

static void average_part(void *context, int task, int worker) {
    (void)worker;
    const Stepper *stepper = context;
    size_t size = stepper->model->parameters->size, parts = stepper->machine.threads;
    size_t first = size * task / parts, count = size * (task + 1) / parts - first;
    float *average = stepper->average->parameters->values + first;
    stepper->machine.kernels->combine(average, 1 - stepper->newest_share, average, stepper->newest_share,
                                      stepper->model->parameters->values + first, count);
}

/* The average forgets with a time constant of its share of the steps so far, so it does not lag
 * early in a run, and does not depend on the run's length. */
void stepper_update(Stepper *stepper, int64_t step, double rate_share) {
    optimizer_update(stepper->optimizer, step, rate_share, stepper->gradient_norm);
    if (!stepper->average)
        return;
    stepper->newest_share = (float)(1 / (1 + stepper->model->settings.average * (double)step));
    parallel_for(stepper->machine.threads, stepper->machine.threads, average_part, stepper);
}

const Model *stepper_kept_model(const Stepper *stepper) {
    return stepper->average ? stepper->average : stepper->model;
}

void stepper_gather(Stepper *stepper) {
    optimizer_gather(stepper->optimizer);
}

int stepper_state(Stepper *stepper, StateArray arrays[MAX_STATE_ARRAYS]) {
    int count = 0;
    arrays[count++] = (StateArray){"weights", stepper->model->parameters->values};
    arrays[count++] = (StateArray){"first_moment", optimizer_moment(stepper->optimizer, 0)};
    arrays[count++] = (StateArray){"second_moment", optimizer_moment(stepper->optimizer, 1)};
    if (stepper->average)
        arrays[count++] = (StateArray){"average", stepper->average->parameters->values};
    return count;
}

const Replicas *stepper_replicas(const Stepper *stepper) {
    return gradient_replicas(stepper->gradient);
}
