#include "run/recipe.h"

#include <limits.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "run/ranks.h"
#include "settings/presets.h"
#include "step/bench.h"

enum {
    FEWEST_STEPS = 50,
    MOST_PASSES = 10,           /* over the text; after that, even with dropout, a model learns it by heart */
    CHARACTERS_A_PARAMETER = 4, /* with fewer in the time allowed, a smaller model ends lower */
    CHARACTERS_A_PARAMETER_WITH_COUNTS = 16, /* which know what a small network would learn first */
    WINDOWS_IN_A_SMALL_TEXT = 8,             /* with fewer, the context shrinks */
    HEAD_WIDTH = 32
};

/* The sizes that a time chooses from. Each has about twice the parameters of the one before. */
static const struct {
    int layers, width;
} SIZES[] = {{2, 32}, {2, 64}, {4, 64}, {4, 96}, {4, 128}, {5, 160}, {6, 224}, {8, 256}, {8, 384}, {12, 448}};

static void fit_context_to_text(Settings *settings, size_t characters, const Notes *notes) {
    int context = settings->context;
    while (context > 8 && characters < WINDOWS_IN_A_SMALL_TEXT * (size_t)context)
        context /= 2;
    if (context == settings->context || settings_given(settings, "context"))
        return;
    settings->context = context;
    note(notes, "the text is small, so the context is %d characters; `context` sets another", context);
}

/* The presets with counts take few, long windows. Shorter ones would leave a step too little to learn from.
 */
static void fit_batch_to_context(Settings *settings, size_t characters) {
    enum { FEWEST_IN_A_STEP = 1024, STEPS_IN_A_PASS = 16 };
    Settings preset;
    if (settings_given(settings, "batch") || presets_load(settings->preset, &preset, NULL) != SCRAWL_OK ||
        !preset.ngram)
        return;
    int wanted = (int)MIN(FEWEST_IN_A_STEP, characters / STEPS_IN_A_PASS);
    settings->batch = MAX(settings->batch, wanted / settings->context / settings->accumulate);
}

/* Refuses early, before a model that could never train has been filled with random numbers. */
static Status check_size(const Settings *settings, int vocabulary_size, Error *error) {
    enum { ARRAYS_IN_TRAINING = 6 }; /* weights, two packed copies, gradient, two moments */
    Parameters *list;
    TRY(model_list_parameters(settings, vocabulary_size, &list, error));
    size_t bytes = size_multiply(list->size, ARRAYS_IN_TRAINING * sizeof(float));
    scrawl_parameters_free(list);
    return memory_check(bytes, "training this model", "lower `width` or `layers`", error);
}

static int steps_for(const Settings *settings, double characters, int fewest) {
    return (int)fmax(fewest, fmin(INT_MAX / 2, round(characters / settings_step_tokens(settings))));
}

static double most_characters(const Settings *settings, size_t text_characters) {
    return fmax(MOST_PASSES * (double)text_characters, FEWEST_STEPS * settings_step_tokens(settings));
}

/* The characters to train on in what is left of the time. Validations take 4% more, and the last one scores
 * the whole validation text at a third of a trained character's cost. The timed steps have no counts to look
 * up, which costs about as much as COUNTS more parameters would. */
static Status characters_in_time(const Settings *settings, Occasion occasion, Team *team, double *characters,
                                 Error *error) {
    const double SAVING = 0.03, VALIDATING = 0.04, COUNTS = 30000;
    Machine machine;
    Bench bench;
    TRY(together_choose_machine(team, settings, NULL, &machine, error));
    TRY(bench_steps(settings, occasion.vocabulary_size, &machine, team, 0, fmin(4, settings->time / 50),
                    &bench, error));
    double left = (1 - SAVING) * settings->time - team_largest(team, clock_seconds() - occasion.start_time);
    double slowing = 1 + (settings->ngram ? COUNTS / (double)bench.parameters : 0);
    double all =
        fmax(left, settings->time / 4) / (slowing * bench.step_seconds) * settings_step_tokens(settings);
    *characters = fmax(all / 4, all - (double)occasion.validation / 3) / (1 + VALIDATING);
    return SCRAWL_OK;
}

/* A plain preset that is named is a choice of size. One with counts is a choice of method. */
static bool size_is_chosen(const Settings *settings) {
    return (settings->preset_named && !settings->ngram) || settings_given(settings, "layers") ||
           settings_given(settings, "heads") || settings_given(settings, "width") ||
           settings_given(settings, "ffn-width");
}

/* A block has about 12 width^2 parameters, and a character's cost grows with their number. */
static double block_parameters(int layers, int width) {
    return 12.0 * layers * width * width;
}

void recipe_choose_size(Settings *settings, double characters, size_t text_characters) {
    double work = characters * block_parameters(settings->layers, settings->width);
    size_t chosen = 0;
    for (size_t i = 1; i < COUNT_OF(SIZES); i++) {
        double parameters = block_parameters(SIZES[i].layers, SIZES[i].width);
        if (fmin(work / parameters, MOST_PASSES * (double)text_characters) >=
            (settings->ngram ? CHARACTERS_A_PARAMETER_WITH_COUNTS : CHARACTERS_A_PARAMETER) * parameters)
            chosen = i;
    }
    settings->layers = SIZES[chosen].layers;
    settings->width = SIZES[chosen].width;
    settings->heads = settings->width / HEAD_WIDTH;
}

static Status fit_to_time(Settings *settings, Occasion occasion, Team *team, const Notes *notes,
                          Error *error) {
    double characters;
    TRY(characters_in_time(settings, occasion, team, &characters, error));
    if (!occasion.keep_size && !size_is_chosen(settings)) {
        recipe_choose_size(settings, characters, occasion.training);
        TRY(characters_in_time(settings, occasion, team, &characters, error));
    }
    double most = most_characters(settings, occasion.training);
    if (characters > most)
        note(notes,
             "this will end early, since more passes over the text would overfit; `steps` sets any length");
    settings->steps = steps_for(settings, fmin(characters, most), 1);
    return SCRAWL_OK;
}

/* Dropout slows learning, so it pays only once the model has seen the text often enough to memorise it. */
static double dropout_for(double passes) {
    return passes < 5 ? 0 : passes < 8 ? 0.05 : passes < 16 ? 0.1 : 0.2;
}

Status recipe_resolve(Settings *settings, Occasion occasion, Team *team, const Notes *notes, Error *error) {
    fit_context_to_text(settings, occasion.training, notes);
    fit_batch_to_context(settings, occasion.training);
    TRY(check_size(settings, occasion.vocabulary_size, error));
    if (settings->time > 0 && !steps_are_fixed(settings))
        TRY(fit_to_time(settings, occasion, team, notes, error));
    if (settings->steps == SETTING_AUTO)
        settings->steps =
            steps_for(settings, fmin(settings->budget, most_characters(settings, occasion.training)), 1);
    if (settings->dropout == SETTING_AUTO)
        settings->dropout =
            dropout_for(settings->steps * settings_step_tokens(settings) / (double)occasion.training);
    if (settings->warmup >= settings->steps)
        settings->warmup = settings->steps / 10;
    return SCRAWL_OK;
}
