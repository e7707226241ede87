/* What `scrawl train` says of a run, before, during and after it. */
#ifndef CLI_TRAIN_SUMMARY_H
#define CLI_TRAIN_SUMMARY_H

#include <math.h>

#include "cli/command.h"

/* Beside a number of steps, a time is a limit. Otherwise it picks the steps. */
static inline bool steps_are_fixed(const scrawl_settings *asked) {
    return scrawl_settings_given(asked, "steps") && !isnan(scrawl_settings_number(asked, "steps"));
}

/* Whether the run was trained with this value of a setting. */
bool run_has(const scrawl_run *run, const char *name, const char *value);

/* These two give the result, on standard output. */
void print_result(const scrawl_run *run);
Status print_result_json(const scrawl_run *run, Error *error);

/* The rest go to standard error. */

void announce(const Invocation *invocation, const scrawl_run *run);

/* The start of a sample that was taken on the way, in one line. */
void show_glimpse(const char *sample, int64_t step);

/* A line that has the run's folder, quoted for a shell, between two texts. */
void suggest(const char *before, const scrawl_run *run, const char *after);

/* After a run that ended well. `first_step` is that of this sitting, or -1 if it had nothing to do. */
void show_next_steps(const Invocation *invocation, const scrawl_run *run, int64_t first_step);

#endif
