#include "run/recipe.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "run/fine_tune.h"
#include "run/ranks.h"
#include "step/bench.h"
#include "step/replicas.h"

enum {
    FEWEST_STEPS = 50,
    FEWEST_PRETRAINED_STEPS = 20,
    MOST_PASSES = 10,           /* over the text; after that, even with dropout, a model learns it by heart */
    MOST_PRETRAINED_PASSES = 2, /* a model that knows the language needs far fewer for that */
    CHARACTERS_A_PARAMETER = 4, /* with fewer in the time allowed, a smaller model ends lower */
    CHARACTERS_A_PARAMETER_WITH_COUNTS = 16, /* which know what a small network would learn first */
    WINDOWS_IN_A_SMALL_TEXT = 8,             /* with fewer, the context shrinks */
    HEAD_WIDTH = 32
};

/* The sizes that a time chooses from. Each has about twice the parameters of the one before. */
static const struct {
    int layers, width;
} SIZES[] = {{2, 32}, {2, 64}, {4, 64}, {4, 96}, {4, 128}, {5, 160}, {6, 224}, {8, 256}, {8, 384}, {12, 448}};

static bool is_pretrained(Occasion occasion) {
    return occasion.base && occasion.base->pretrained;
}

/* The shape of a step ---------------------------------------------------------------------------- */

/* The textbook's model reads a list as one stream, and so does a preset file that builds on nothing else. */
static void isolate_documents(Settings *settings) {
    bool classic = !settings->preset[0] || strcmp(settings->preset, "classic") == 0;
    if (settings_has_documents(settings) && !settings_given(settings, "isolate"))
        settings->isolate = !(classic && settings->lines);
}

static void fit_context_to_text(Settings *settings, size_t tokens, const Notes *notes) {
    int context = settings->context;
    while (context > 8 && tokens < WINDOWS_IN_A_SMALL_TEXT * (size_t)context)
        context /= 2;
    if (context == settings->context || settings_given(settings, "context"))
        return;
    settings->context = context;
    note(notes, "the text is small, so the context is %d %ss; `context` sets another", context,
         record_token_name(settings));
}

/* A reply is learned best with all of its prompt in view, and an ending with its opening. */
static void fit_context_to_documents(Settings *settings, Occasion occasion) {
    enum { LONGEST = 1024 };
    int longest = MIN(LONGEST, occasion.base->settings.context);
    while (occasion.documents && !settings_given(settings, "context") && 2 * settings->context <= longest &&
           (size_t)settings->context < occasion.training / occasion.documents)
        settings->context *= 2;
}

/* A preset that takes only a window or two counts on their being long. Shorter ones would leave a step too
 * little to learn from. */
static void fit_batch_to_context(Settings *settings, size_t tokens) {
    enum { FEW_WINDOWS = 2, FEWEST_IN_A_STEP = 1024, STEPS_IN_A_PASS = 16 };
    if (settings_given(settings, "batch") || settings->batch > FEW_WINDOWS)
        return;
    int wanted = (int)MIN(FEWEST_IN_A_STEP, tokens / STEPS_IN_A_PASS);
    settings->batch = MAX(settings->batch, wanted / settings->context / settings->accumulate);
}

/* An estimate. A trained weight has a kept copy, a gradient and two moments, and a frozen one takes two bytes
 * if it came narrow. For each token that the threads work on at once, a block keeps six rows of its width and
 * two of its FFN's. With `recompute` it keeps one, and only one block at a time has the rest. */
static double bytes_in_training(const Settings *settings, double trained, double frozen, int threads) {
    double block = 6.0 * settings->width + 2.0 * settings_ffn_width(settings);
    double token =
        settings->recompute ? (double)settings->layers * settings->width + block : settings->layers * block;
    double tokens =
        fmin(settings_step_tokens(settings), (double)threads * MAX(settings->context, SHARD_ROWS));
    return sizeof(float) * (5 * trained + tokens * token) + 2 * frozen;
}

void recipe_fit_memory(Settings *settings, double trained_weights, double frozen_weights, int threads,
                       double bytes) {
    enum { SHORTEST_CONTEXT = 64 };
    while (bytes_in_training(settings, trained_weights, frozen_weights, threads) > bytes)
        if (!settings->recompute && !settings_given(settings, "recompute"))
            settings->recompute = true;
        else if (settings->batch > 1 && !settings_given(settings, "batch"))
            settings->batch /= 2;
        else if (settings->context >= 2 * SHORTEST_CONTEXT && !settings_given(settings, "context"))
            settings->context /= 2;
        else
            return;
}

static Status count_weights(const Settings *settings, int vocabulary_size, size_t *trained, size_t *all,
                            Error *error) {
    Parameters *list;
    TRY(model_list_parameters(settings, vocabulary_size, &list, error));
    *trained = list->size;
    *all = parameters_total(list);
    scrawl_parameters_free(list);
    return SCRAWL_OK;
}

static Status fit_pretrained(Settings *settings, Occasion occasion, Team *team, const Notes *notes,
                             Error *error) {
    const double OUR_SHARE = 0.75; /* of the memory, beside the system and the text */
    if (!settings_given(settings, "batch"))
        settings->batch = MAX(settings->batch, team_size(team));
    Machine machine;
    size_t trained, all;
    TRY(count_weights(settings, occasion.vocabulary_size, &trained, &all, error));
    TRY(together_choose_machine(team, settings, NULL, &machine, error));
    Settings before = *settings;
    recipe_fit_memory(settings, (double)trained, fmax(0, (double)all - (double)trained),
                      (int)team_largest(team, machine.threads),
                      -OUR_SHARE * team_largest(team, -(double)memory_limit()));
    if (settings->recompute != before.recompute ||
        settings_step_tokens(settings) != settings_step_tokens(&before))
        note(notes, "memory is short, so this trains with `recompute=%s`, `batch=%d` and `context=%d`",
             settings->recompute ? "on" : "off", settings->batch, settings->context);
    return SCRAWL_OK;
}

/* Refuses early, before a model that could never train has been filled with random numbers. */
static Status check_size(const Settings *settings, Occasion occasion, Error *error) {
    enum { ARRAYS_IN_TRAINING = 5 }; /* the weights, a kept copy, the gradient, two moments */
    size_t trained, all;
    TRY(count_weights(settings, occasion.vocabulary_size, &trained, &all, error));
    return memory_check(size_multiply(trained, ARRAYS_IN_TRAINING * sizeof(float)), "training this model",
                        occasion.base ? "train less of it, with `lora=16` or `train-blocks`"
                                      : "lower `width` or `layers`",
                        error);
}

/* The length of a run ---------------------------------------------------------------------------- */

static int steps_for(const Settings *settings, double tokens) {
    return (int)fmax(1, fmin(INT_MAX / 2, round(tokens / settings_step_tokens(settings))));
}

int recipe_useful_steps(const Settings *settings, double steps, size_t training, bool pretrained,
                        const Notes *notes) {
    int most =
        MAX(pretrained ? FEWEST_PRETRAINED_STEPS : FEWEST_STEPS,
            steps_for(settings, (pretrained ? MOST_PRETRAINED_PASSES : MOST_PASSES) * (double)training));
    if (steps > most && settings->steps != most)
        note(notes,
             "this will end early, since more passes over the text would overfit; `steps` sets any length");
    return (int)fmin(steps, most);
}

/* Going backward costs twice as much as going forward, or as much where the weights are frozen. */
double recipe_scoring_steps(const Settings *settings, size_t validation) {
    size_t scored = settings->val_limit ? MIN(validation, (size_t)settings->val_limit) : validation;
    double blocks = settings->train_blocks ? (double)settings->train_blocks / settings->layers : 1;
    return (double)scored / settings_step_tokens(settings) / (1 + blocks * (settings->lora ? 1 : 2));
}

/* A fine-tune scores its validation text before it trains, as well as after. */
static double scoring_steps(const Settings *settings, Occasion occasion) {
    return (occasion.base ? 2 : 1) * recipe_scoring_steps(settings, occasion.validation);
}

/* Limits the validation text where scoring all of it would take much of the time of `steps`. */
static void limit_validation(Settings *settings, Occasion occasion, double steps) {
    const double BEARABLE = 0.15, AIM = 0.06;
    int fewest = !is_pretrained(occasion) ? 1 << 18 : settings->time > 0 ? 1 << 10 : 1 << 13;
    if (settings_given(settings, "val-limit") || occasion.keep_size)
        return;
    settings->val_limit = 0;
    double share = scoring_steps(settings, occasion) / steps;
    if (share > BEARABLE && occasion.validation > (size_t)fewest)
        settings->val_limit = (int)fmax(fewest, fmin(INT_MAX / 2, (double)occasion.validation * AIM / share));
}

/* A pretrained model's step takes seconds, so a small one is timed: a short sequence for each thread. */
static Status time_pretrained(const Settings *settings, const Model *base, const Machine *machine, Team *team,
                              Bench *bench, Error *error) {
    Settings trial = *settings;
    int workers = (int)team_largest(team, machine->threads) * team_size(team);
    trial.batch = MIN(settings->batch * settings->accumulate, workers);
    trial.context = MIN(trial.context, SHARD_ROWS / 2);
    trial.accumulate = trial.steps = 1;
    trial.dropout = fmax(0, trial.dropout);
    Model *model;
    Status status = team_agree(team, fine_tune_model(base, &trial, &base->tokenizer, &model, error), error);
    if (status == SCRAWL_OK)
        status = bench_model(model, machine, team, 1, 0, bench, error);
    model_free(model);
    return status;
}

/* The timed steps have no counts to look up, which costs about as much as COUNTS more parameters would. */
static Status time_step(const Settings *settings, Occasion occasion, Team *team, Error *error) {
    const double COUNTS = 30000;
    Machine machine;
    Bench bench;
    TRY(together_choose_machine(team, settings, NULL, &machine, error));
    TRY(is_pretrained(occasion) ? time_pretrained(settings, occasion.base, &machine, team, &bench, error)
                                : bench_steps(settings, occasion.vocabulary_size, &machine, team, 0,
                                              fmin(4, settings->time / 50), &bench, error));
    double slowing = 1 + (settings->ngram ? COUNTS / (double)bench.parameters : 0);
    *occasion.step_seconds = slowing * bench.step_seconds * settings_step_tokens(settings) / bench.tokens;
    return SCRAWL_OK;
}

/* The tokens to train on in what is left of the time. */
static Status tokens_in_time(Settings *settings, Occasion occasion, Team *team, double *tokens,
                             Error *error) {
    TRY(time_step(settings, occasion, team, error));
    double left = settings->time - team_largest(team, clock_seconds() - occasion.start_time);
    double all = fmax(left, settings->time / 4) / *occasion.step_seconds;
    limit_validation(settings, occasion, all);
    double steps = STEPPING_SHARE * fmax(all / 4, all - scoring_steps(settings, occasion));
    *tokens = steps * settings_step_tokens(settings);
    return SCRAWL_OK;
}

/* A plain preset that is named is a choice of size. One with counts is a choice of method. */
static bool size_is_chosen(const Settings *settings) {
    return (settings->preset_named && !settings->ngram) || settings_given(settings, "layers") ||
           settings_given(settings, "heads") || settings_given(settings, "width") ||
           settings_given(settings, "ffn-width") || settings_given(settings, "kv-heads") ||
           settings_given(settings, "head-size") || settings_given(settings, "train-blocks");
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
    double tokens;
    TRY(tokens_in_time(settings, occasion, team, &tokens, error));
    if (!occasion.keep_size && !size_is_chosen(settings)) {
        recipe_choose_size(settings, tokens, occasion.training);
        TRY(tokens_in_time(settings, occasion, team, &tokens, error));
    }
    settings->steps = recipe_useful_steps(settings, steps_for(settings, tokens), occasion.training,
                                          is_pretrained(occasion), notes);
    return SCRAWL_OK;
}

static Status fit_to_budget(Settings *settings, Occasion occasion, Team *team, Error *error) {
    if (settings->steps == SETTING_AUTO)
        settings->steps = recipe_useful_steps(settings, steps_for(settings, settings->budget),
                                              occasion.training, is_pretrained(occasion), NULL);
    if (!is_pretrained(occasion))
        return SCRAWL_OK;
    /* The time is only to tell the user, and a few steps are over before that would pay. */
    if (settings->steps >= FEWEST_PRETRAINED_STEPS || settings->time > 0)
        TRY(time_step(settings, occasion, team, error));
    limit_validation(
        settings, occasion,
        fmin(settings->steps, settings->time > 0 ? settings->time / *occasion.step_seconds : INFINITY));
    return SCRAWL_OK;
}

/* Dropout slows learning, so it pays only once the model has seen the text often enough to memorise it. */
static double dropout_for(double passes) {
    return passes < 5 ? 0 : passes < 8 ? 0.05 : passes < 16 ? 0.1 : 0.2;
}

Status recipe_resolve(Settings *settings, Occasion occasion, Team *team, const Notes *notes, Error *error) {
    double step_seconds;
    occasion.step_seconds = occasion.step_seconds ? occasion.step_seconds : &step_seconds;
    isolate_documents(settings);
    if (is_pretrained(occasion))
        fit_context_to_documents(settings, occasion);
    fit_context_to_text(settings, occasion.training, notes);
    if (is_pretrained(occasion))
        TRY(fit_pretrained(settings, occasion, team, notes, error));
    else
        fit_batch_to_context(settings, occasion.training);
    TRY(check_size(settings, occasion, error));
    TRY(settings->time > 0 && !steps_are_fixed(settings) ? fit_to_time(settings, occasion, team, notes, error)
                                                         : fit_to_budget(settings, occasion, team, error));
    if (settings->dropout == SETTING_AUTO)
        settings->dropout =
            dropout_for(settings->steps * settings_step_tokens(settings) / (double)occasion.training);
    if (settings->warmup >= settings->steps)
        settings->warmup = settings->steps / 10;
    return SCRAWL_OK;
}
