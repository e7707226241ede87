/* Timing training steps on random tokens. In a team, these functions are meetings. */
#ifndef STEP_BENCH_H
#define STEP_BENCH_H

#include "model/model.h"
#include "scrawl/machine.h"
#include "team/team.h"

typedef scrawl_bench Bench;

/* Times `steps` steps, or if that is 0, as many as take `seconds` and at least three. Leaves out the peak.
 * The steps are real, and move the model's trained weights a little. */
Status bench_model(Model *model, const Machine *machine, Team *team, int steps, double seconds, Bench *bench,
                   Error *error);

/* The same for a new model of these settings. */
Status bench_steps(const Settings *settings, int vocabulary_size, const Machine *machine, Team *team,
                   int steps, double seconds, Bench *bench, Error *error);

/* Operations a second. */
double bench_peak(Machine machine, Team *team);

#endif
