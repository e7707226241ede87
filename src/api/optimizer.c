#include "scrawl/optimizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/require.h"
#include "optim/norm.h"
#include "optim/optimizer.h"
#include "settings/machine.h"

struct scrawl_optimizer {
    Optimizer *inner;
    Parameters *parameters;
    int count; /* of parameters, when it was made */
    int64_t step;
};

Status scrawl_optimizer_new(Parameters *parameters, const Settings *settings, scrawl_optimizer **optimizer,
                            Error *error) {
    REQUIRE(error, optimizer);
    *optimizer = NULL;
    if (!parameters || !parameters->gradients || parameters->allocated < parameters->size)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "an optimizer needs parameters that have gradients; plan their tape with a loss first");
    Settings defaults;
    settings_defaults(&defaults);
    Machine machine;
    TRY(machine_for_use(settings, NULL, &machine, error));
    scrawl_optimizer made = {.parameters = parameters, .count = parameters->count};
    TRY(optimizer_create(parameters, settings ? settings : &defaults, &machine, (Share){0, 1}, &made.inner,
                         error));
    if (!(*optimizer = malloc(sizeof made))) {
        optimizer_free(made.inner);
        return FAIL_NO_MEMORY(error, "the optimizer");
    }
    **optimizer = made;
    return SCRAWL_OK;
}

void scrawl_optimizer_free(scrawl_optimizer *optimizer) {
    if (optimizer)
        optimizer_free(optimizer->inner);
    free(optimizer);
}

Status scrawl_optimizer_step(scrawl_optimizer *optimizer, double rate_share, Error *error) {
    if (!optimizer || !isfinite(rate_share) || rate_share < 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "a step needs an optimizer, and a finite rate share of at least 0");
    if (optimizer->parameters->count != optimizer->count)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "parameter '%s' was added after the optimizer was made; plan every tape before making it",
                    optimizer->parameters->entries[optimizer->count].name);
    double norm = scrawl_gradient_norm(optimizer->parameters);
    if (!isfinite(norm))
        return FAIL(error, SCRAWL_DIVERGED,
                    "a gradient is not finite, so no step was taken; zero the gradients and lower the rate");
    optimizer_update(optimizer->inner, optimizer->step++, rate_share, norm);
    scrawl_zero_gradients(optimizer->parameters);
    return SCRAWL_OK;
}

double scrawl_gradient_norm(const Parameters *parameters) {
    return parameters && parameters->gradients ? gradient_norm(parameters, kernels_available(0), NULL) : 0;
}

void scrawl_zero_gradients(Parameters *parameters) {
    if (parameters && parameters->gradients)
        memset(parameters->gradients, 0, parameters->allocated * sizeof(float));
}
