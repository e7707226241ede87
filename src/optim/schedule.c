#include "optim/schedule.h"

#include <math.h>

#include "base/sizes.h"

enum {
    POINTS = 100,
    VALIDATIONS = 10,
    FEWEST_WHOLE_VALIDATIONS = 4, /* with fewer, ten of a subset say more about the run */
    SMALLEST_SUBSET = 1 << 12,    /* characters */
    LARGEST_SUBSET = 1 << 18,
    SAVE_SECONDS = 45 /* leaves a quarter of the minute for a validation and the save itself */
};

/* With w warm-up steps out of n, step t takes
 *
 *   (t + 1) / (w + 1)                                  while t < w, and then
 *   0.1 + 0.9 (1 + cos(pi (t - w) / (n - w))) / 2      cosine, as in nanoGPT, or
 *   min(1, (n - t) / (cooldown n))                     linear, which reaches 0 just after the last step.
 */
double schedule_rate(const Settings *settings, int step) {
    double rising = fmin(1, (step + 1.0) / (settings->warmup + 1.0));
    if (settings->schedule == SCHEDULE_LINEAR)
        return fmin(rising, (settings->steps - step) / fmax(1, settings->cooldown * settings->steps));
    if (step < settings->warmup)
        return rising;
    double along = (double)(step - settings->warmup) / (settings->steps - settings->warmup);
    return 0.1 + 0.9 * (1 + cos(M_PI * along)) / 2;
}

/* A young model learns from its nearest characters, and the far ones only cost time and add noise. */
int schedule_window(const Settings *settings, int64_t step) {
    enum { FIRST_WINDOW = 32 };
    double growing_steps = settings->grow_context * settings->steps;
    if ((double)step >= growing_steps || settings->context <= FIRST_WINDOW)
        return 0;
    return FIRST_WINDOW + (int)((settings->context - FIRST_WINDOW) * (double)step / growing_steps);
}

/* The characters that validations may score within 4% of the run's arithmetic. Scoring one takes a forward
 * pass; training on one takes that and a backward pass of twice the cost. */
static double validation_budget(const Settings *settings) {
    return 0.04 * 3 * settings->steps * settings_step_tokens(settings);
}

size_t schedule_subset_windows(const Settings *settings, size_t characters) {
    double subset = LARGEST_SUBSET, budget = validation_budget(settings);
    if (settings->eval_every == SETTING_AUTO) {
        bool affordable = FEWEST_WHOLE_VALIDATIONS * (double)characters <= budget;
        bool only_at_the_end = budget < 2 * SMALLEST_SUBSET && !settings->patience;
        bool small = characters <= (size_t)2 * SMALLEST_SUBSET;
        if (characters <= LARGEST_SUBSET && (affordable || only_at_the_end || small))
            return 0;
        subset = fmin(subset, fmax(SMALLEST_SUBSET, budget / VALIDATIONS));
    }
    size_t windows = MAX(1, (size_t)subset / (size_t)settings->context);
    return characters > MAX((size_t)subset, windows * (size_t)settings->context + 1) ? windows : 0;
}

int schedule_validation_interval(const Settings *settings, size_t characters) {
    if (settings->eval_every != SETTING_AUTO)
        return settings->eval_every;
    double count = fmax(1, fmin(VALIDATIONS, floor(validation_budget(settings) / (double)characters)));
    if (settings->patience) /* it needs room to run out, whatever that costs */
        count = fmax(VALIDATIONS, 3.0 * settings->patience);
    return (int)ceil(settings->steps / count);
}

bool schedule_wants_point(const Settings *settings, int done) {
    return done == settings->steps || done % MAX(1, settings->steps / POINTS) == 0;
}

bool schedule_wants_save(const Settings *settings, int done, double unsaved_seconds, double step_seconds) {
    if (settings->save_every == SETTING_AUTO)
        return unsaved_seconds + step_seconds >= SAVE_SECONDS;
    return done % settings->save_every == 0;
}
