/* What is due at each step of a run: its learning rate, a validation, a line of metrics, a sample, a
 * save. All but the saves follow from the settings alone, so an interruption moves none of them. */
#ifndef OPTIM_SCHEDULE_H
#define OPTIM_SCHEDULE_H

#include <stddef.h>

#include "settings/settings.h"

/* The share of the peak learning rate for a step, which counts from 0. */
double schedule_rate(const Settings *settings, int step);

/* How many characters attention may see at a step; 0 for the whole context. */
int schedule_window(const Settings *settings, int64_t step);

/* How many windows of a validation text a validation during training scores; 0 for all of them. */
size_t schedule_subset_windows(const Settings *settings, size_t characters);

/* The steps between two validations that each score `characters`. */
int schedule_validation_interval(const Settings *settings, size_t characters);

/* In these two, `done` is the number of steps taken. */
bool schedule_wants_point(const Settings *settings, int done);
bool schedule_wants_save(const Settings *settings, int done, double unsaved_seconds, double step_seconds);

#endif
