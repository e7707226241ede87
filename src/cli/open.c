#include "cli/open.h"

#include <string.h>

static Status choose_weights(const Invocation *invocation, const char *name, Path *chosen, Error *error) {
    const char *weights = flag_value(invocation, "weights");
    *chosen = path_in("", name);
    if (!weights || strcmp(weights, "best") == 0)
        return SCRAWL_OK;
    if (strcmp(weights, "last") != 0)
        return FAIL(error, SCRAWL_BAD_USAGE, "--weights takes best or last, not '%.200s'", weights);
    *chosen = path_in(name, "state.safetensors");
    if (!path_exists(chosen->text))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--weights last needs a run's folder with its state.safetensors, which %.400s is not",
                    name);
    return SCRAWL_OK;
}

Status locate_model(const Invocation *invocation, const char *name, Path *located, Error *error) {
    return choose_weights(invocation, name, located, error);
}

Status open_model(Invocation *invocation, Error *error) {
    Path located;
    TRY(locate_model(invocation, invocation->operands[0], &located, error));
    return scrawl_model_load(located.text, &invocation->model, error);
}
