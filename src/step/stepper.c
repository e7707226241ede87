#include "step/stepper.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "optim/optimizer.h"
#include "step/gradient.h"

struct Stepper {
    Model *model;
    Machine machine;
    Gradient *gradient;
    Optimizer *optimizer;
    double gradient_norm;
};

static Status build(Stepper *stepper, Error *error) {
    Model *model = stepper->model;
    size_t array_bytes = size_multiply(model->parameters->size, sizeof(float));
    TRY(gradient_create(model, &stepper->machine, size_multiply(array_bytes, 2), &stepper->gradient, error));
    return optimizer_create(model->parameters, &model->settings, &stepper->machine, &stepper->optimizer,
                            error);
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
    free(stepper);
}

StepResult stepper_gradient(Stepper *stepper, const int32_t *inputs, const int32_t *targets, int64_t step) {
    StepResult result = gradient_compute(stepper->gradient, inputs, targets, step);
    stepper->gradient_norm = result.gradient_norm;
    return result;
}

void stepper_update(Stepper *stepper, int64_t step, double rate_share) {
    optimizer_update(stepper->optimizer, step, rate_share, stepper->gradient_norm);
}

void stepper_gather(Stepper *stepper) {
    optimizer_gather(stepper->optimizer);
}

void stepper_state(Stepper *stepper, StateArray arrays[STATE_ARRAYS]) {
    arrays[0] = (StateArray){"weights", stepper->model->parameters->values};
    arrays[1] = (StateArray){"first_moment", optimizer_moment(stepper->optimizer, 0)};
    arrays[2] = (StateArray){"second_moment", optimizer_moment(stepper->optimizer, 1)};
}

const Replicas *stepper_replicas(const Stepper *stepper) {
    return gradient_replicas(stepper->gradient);
}
