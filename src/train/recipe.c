#include "train/recipe.h"

#include <limits.h>
#include <math.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "train/bench.h"
#include "train/together.h"

static double step_characters(const Settings *settings) {
    return (double)settings->batch * settings->accumulate * settings->context;
}

/* Refuses early, before a model that could never train has been filled with random numbers. */
static Status check_size(const Settings *settings, int vocabulary_size, Error *error) {
    enum { ARRAYS_IN_TRAINING = 6 }; /* weights, two packed copies, gradient, two moments */
    Parameters *list;
    TRY(model_list_parameters(settings, vocabulary_size, &list, error));
    size_t bytes = size_multiply(list->size, ARRAYS_IN_TRAINING * sizeof(float));
    scrawl_parameters_free(list);
    return memory_check(bytes, "training this model", "lower --width or --layers", error);
}

static Status fit_steps_to_time(Settings *settings, int vocabulary_size, Team *team, Error *error) {
    Machine machine;
    Bench bench;
    TRY(together_choose_machine(team, settings, NULL, &machine, error));
    TRY(bench_steps(settings, vocabulary_size, &machine, 0, fmin(1, settings->time / 30), &bench, error));
    settings->steps = (int)fmax(1, fmin(INT_MAX / 2, 0.9 * settings->time / bench.step_seconds));
    return SCRAWL_OK;
}

Status recipe_resolve(Settings *settings, size_t training_characters, int vocabulary_size, Team *team,
                      const Notes *notes, Error *error) {
    if (!settings_given(settings, "context") && training_characters < 8 * (size_t)settings->context) {
        while (settings->context > 8 && training_characters < 8 * (size_t)settings->context)
            settings->context /= 2;
        note(notes, "the text is small, so the context is %d characters; --context sets another",
             settings->context);
    }
    TRY(check_size(settings, vocabulary_size, error));
    if (settings->time > 0 && !settings_given(settings, "steps"))
        TRY(fit_steps_to_time(settings, vocabulary_size, team, error));
    if (settings->steps == SETTING_AUTO)
        settings->steps =
            (int)fmax(50, fmin(2e6, 8.0 * (double)training_characters) / step_characters(settings));
    if (settings->dropout == SETTING_AUTO)
        settings->dropout =
            settings->steps * step_characters(settings) > 4.0 * (double)training_characters ? 0.1 : 0;
    if (settings->warmup >= settings->steps)
        settings->warmup = settings->steps / 10;
    return SCRAWL_OK;
}
