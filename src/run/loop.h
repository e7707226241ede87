/* The training loop's two halves. loop.c takes steps and decides when to save and stop. watch.c looks at the
 * model in between: it validates, samples, and keeps the best weights. Each of its looks is a meeting. */
#ifndef RUN_LOOP_H
#define RUN_LOOP_H

#include "run/stages.h"

typedef struct {
    const RunRequest *request;
    Run *run;
    const Trainer *trainer;
    double start_time, earlier_seconds, save_time;
} Loop;

/* Brings the progress's times up to date. */
void watch_clock(Loop *loop);

/* Reports progress to the caller, and returns whether it wants the run to stop. The context is a Loop. */
bool watch_caller(void *context);

/* SCRAWL_DIVERGED, with `what` as the subject of "not finite". */
Status watch_diverged(const Loop *loop, const char *what, int64_t step, Error *error);

/* Makes the present weights the ones that the run keeps. */
void watch_keep(Loop *loop);

/* Gathers and checks the present weights, and keeps them unless a validation has chosen others. */
Status watch_check_and_keep(Loop *loop, Error *error);

/* Fills in the validation loss of the history's last point. The caller may stop it, which changes nothing. */
Status watch_validate(Loop *loop, Error *error);

/* Puts val_loss and best_val_loss on the whole validation text. The caller may stop this too. */
Status watch_settle_losses(Loop *loop, Error *error);

Status watch_sample(Loop *loop, Error *error);

#endif
