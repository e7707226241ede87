/* The settings that follow from the text and the time allowed. */
#ifndef RUN_RECIPE_H
#define RUN_RECIPE_H

#include <stddef.h>

#include "settings/settings.h"
#include "team/team.h"

static inline bool steps_are_fixed(const Settings *settings) {
    return settings_given(settings, "steps") && settings->steps != SETTING_AUTO;
}

/* What a plan is made for. */
typedef struct {
    size_t training, validation; /* characters */
    int vocabulary_size;
    double start_time; /* of the run, on clock_seconds: reading and counting the text take from its time */
    bool keep_size;    /* a time picks the steps alone */
} Occasion;

/* Replaces auto in dropout and steps, shortens a warm-up that is longer than the run, and shrinks a
 * context that the user did not give to fit a small text. With a time and no steps given, it times
 * a few steps and picks the steps that fit, and also the model's size if none is chosen.
 * Afterwards the settings alone, without the time, reproduce the run. A team times its steps together. */
Status recipe_resolve(Settings *settings, Occasion occasion, Team *team, const Notes *notes, Error *error);

/* Sets the layers, heads and width that make the most of a time in which the present size trains on
 * `characters`: the largest model that still gets enough characters for each parameter. */
void recipe_choose_size(Settings *settings, double characters, size_t text_characters);

#endif
