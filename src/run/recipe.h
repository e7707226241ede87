/* The settings that follow from the text, the memory and the time allowed. */
#ifndef RUN_RECIPE_H
#define RUN_RECIPE_H

#include <stddef.h>

#include "model/model.h"
#include "team/team.h"

static inline bool steps_are_fixed(const Settings *settings) {
    return settings_given(settings, "steps") && settings->steps != SETTING_AUTO;
}

/* Marks a value as given, so that no rule changes it. */
static inline void recipe_pin(Settings *settings, const char *name) {
    (void)settings_set(settings, name, setting_format(setting_find(name), settings).text, NULL);
}

/* What a plan is made for. */
typedef struct {
    size_t training, validation; /* tokens */
    int vocabulary_size;
    double start_time; /* of the run, on clock_seconds: reading and counting the text take from its time */
    bool keep_size;   /* as in a study: a time picks the steps alone, and all the validation text is scored */
    size_t documents; /* among the training tokens, or 0 */
    const Model *base;    /* to fine-tune, or NULL */
    double *step_seconds; /* if not NULL, gets the time of a step if any was timed */
} Occasion;

/* Replaces auto in dropout and steps, shortens a warm-up that is longer than the run, isolates documents, and
 * fits a context that the user did not give to the text. With a time and no steps given, it times
 * a few steps and picks the steps that fit, and also the model's size if none is chosen.
 * Afterwards the settings alone, without the time, reproduce the run. A team times its steps together. */
Status recipe_resolve(Settings *settings, Occasion occasion, Team *team, const Notes *notes, Error *error);

/* Sets the layers, heads and width that make the most of a time in which the present size trains on
 * `characters`: the largest model that still gets enough characters for each parameter. */
void recipe_choose_size(Settings *settings, double characters, size_t text_characters);

/* Lets the training of a pretrained model fit in `bytes`, as far as settings that were not given can. */
void recipe_fit_memory(Settings *settings, double trained_weights, double frozen_weights, int threads,
                       double bytes);

/* `steps`; or, with a note if that is news, the fewer beyond which a run would only learn its text by heart.
 */
int recipe_useful_steps(const Settings *settings, double steps, size_t training, bool pretrained,
                        const Notes *notes);

/* How many steps would take as long as scoring a validation text for the run's result. */
double recipe_scoring_steps(const Settings *settings, size_t validation);

/* The share of a run's time that is left for steps, beside the saves and validations on the way. */
static const double STEPPING_SHARE = 0.93;

#endif
