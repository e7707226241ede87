#include "run/loop.h"

#include <math.h>

#include "base/clock.h"
#include "optim/schedule.h"
#include "run/ranks.h"
#include "run/save.h"
#include "tokens/batches.h"

/* Where ranks differ, the later one wins. */
enum { GO_ON, SAVE_AND_GO_ON, STOP_AT_END, STOP_FOR_TIME, STOP_FOR_CALLER };

static Status save(Loop *loop, int files, Error *error) {
    return save_files(loop->run, loop->trainer->stepper, files, &loop->request->notes, error);
}

static Status checkpoint(Loop *loop, Error *error) {
    if (loop->run->record.progress.step == 0)
        return SCRAWL_OK;
    TRY(watch_check_and_keep(loop, error));
    loop->save_time = clock_seconds();
    return save(loop, SAVE_MODEL | SAVE_STATE, error);
}

/* Counts a step that was just taken, and gives it a point in the history if one is due. */
static Status count_step(Loop *loop, StepResult result, double rate_share, Error *error) {
    RunRecord *record = &loop->run->record;
    const Settings *settings = &record->settings;
    History *history = &record->history;
    int done = (int)++record->progress.step;
    int last_point = history->point_count ? history->points[history->point_count - 1].step : 0;
    record->progress.tokens += (int64_t)settings_step_tokens(settings);
    record->pending_loss += result.loss;
    HistoryPoint point = {.step = done,
                          .train_loss = record->pending_loss / (done - last_point),
                          .rate = rate_share * settings->lr,
                          .gradient_norm = result.gradient_norm,
                          .val_loss = NAN,
                          .subset_loss = NAN};
    record->progress.train_loss = point.train_loss;

    int interval = loop->trainer->validation_interval;
    bool validating = interval && (done % interval == 0 || done == settings->steps);
    if (!validating && !schedule_wants_point(settings, done))
        return SCRAWL_OK;
    TRY(history_add_point(history, point, error));
    record->pending_loss = 0;
    record->validation_due = validating;
    return SCRAWL_OK;
}

static Status take_step(Loop *loop, Error *error) {
    const Trainer *trainer = loop->trainer;
    const RunRecord *record = &loop->run->record;
    const Settings *settings = &record->settings;
    int step = (int)record->progress.step;
    Batches batches = {.tokens = &loop->run->corpus->training,
                       .length = settings->context,
                       .sequences = settings->batch * settings->accumulate,
                       .seed = settings->seed,
                       .shuffled = settings->sampling == SAMPLING_SHUFFLED};
    batches_fill(&batches, step, 0, batches.sequences, trainer->inputs, trainer->targets);

    StepResult result = stepper_gradient(trainer->stepper, trainer->inputs, trainer->targets, step);
    if (!isfinite(result.loss) || !isfinite(result.gradient_norm))
        return watch_diverged(loop, isfinite(result.loss) ? "the gradient is" : "the loss is", step + 1,
                              error);
    if (isnan(record->best_score) && schedule_wants_point(settings, step))
        watch_keep(loop); /* they have just proved sound, and the next ones may not */

    double rate_share = schedule_rate(settings, step);
    stepper_update(trainer->stepper, step, rate_share);
    return count_step(loop, result, rate_share, error);
}

/* A step and all that is due after it; or, if a stop cut its validation short, the rest of that. */
static Status advance(Loop *loop, Error *error) {
    RunRecord *record = &loop->run->record;
    const History *history = &record->history;
    if (!record->validation_due)
        TRY(take_step(loop, error));
    int done = (int)record->progress.step;
    if (record->validation_due)
        TRY(watch_validate(loop, error));
    record->validation_due = false;
    if (history->point_count && history->points[history->point_count - 1].step == done)
        TRY(save_point(loop->run, error));
    return schedule_wants_sample(&record->settings, done) ? watch_sample(loop, error) : SCRAWL_OK;
}

/* `step_start` is 0 before the first step of a sitting. */
static int own_verdict(Loop *loop, double step_start) {
    const Run *run = loop->run;
    bool asked = watch_caller(loop);
    double now = clock_seconds(), limit = loop->trainer->time_limit;
    if (record_at_end(&run->record))
        return STOP_AT_END;
    if (asked)
        return STOP_FOR_CALLER;
    if (limit > 0 && now - loop->start_time >= limit)
        return STOP_FOR_TIME;
    bool due = step_start > 0 && run->folder.held &&
               (run_folder_is_lost(&run->folder) ||
                schedule_wants_save(&run->record.settings, (int)run->record.progress.step,
                                    now - loop->save_time, now - step_start));
    return due ? SAVE_AND_GO_ON : GO_ON;
}

static Status finish(Loop *loop, Error *error) {
    enum { LONG_VALIDATION = 1 << 20 }; /* characters */
    RunRecord *record = &loop->run->record;
    scrawl_progress *progress = &record->progress;
    const Notes *notes = &loop->request->notes;
    size_t validation = loop->run->corpus->validation.count;
    if (progress->step < progress->steps)
        note(notes, "stopping early at step %lld: `patience=%d` ran out, and the best was step %lld",
             (long long)progress->step, record->settings.patience, (long long)progress->best_step);
    if (validation > LONG_VALIDATION) {
        TRY(checkpoint(loop, error));
        note(notes, "the run is saved, and is now scored on all %zu validation characters", validation);
    }
    TRY(watch_check_and_keep(loop, error));
    TRY(watch_settle_losses(loop, error));
    TRY(watch_sample(loop, error));

    watch_clock(loop);
    progress->finished = true;
    Status status = save(loop, SAVE_MODEL | SAVE_METRICS | SAVE_STATE, error);
    if (status != SCRAWL_OK) { /* keep the steps if at all possible; a resume then only writes the files */
        progress->finished = false;
        (void)save(loop, SAVE_STATE, NULL);
    }
    return status;
}

/* The state is saved first, so what is done here for the user's sake leaves no trace in a resumed run. */
static Status pause_for_time(Loop *loop, Error *error) {
    TRY(checkpoint(loop, error));
    TRY(watch_check_and_keep(loop, error));
    TRY(watch_settle_losses(loop, error));
    return save(loop, SAVE_MODEL, error);
}

/* SCRAWL_STOPPED means that the caller has asked, on every rank, and that the run is still to be saved. */
static Status train(Loop *loop, Error *error) {
    for (double step_start = 0;;) {
        int verdict = own_verdict(loop, step_start);
        TRY(ranks_agree(loop->request, SCRAWL_OK, &verdict, error));
        if (verdict == STOP_FOR_CALLER)
            return SCRAWL_STOPPED;
        if (verdict == STOP_FOR_TIME)
            return pause_for_time(loop, error);
        if (verdict == STOP_AT_END)
            return finish(loop, error);
        if (verdict == SAVE_AND_GO_ON)
            TRY(ranks_agree(loop->request, checkpoint(loop, error), NULL, error));
        step_start = clock_seconds();
        TRY(advance(loop, error));
    }
}

Status loop_train(const RunRequest *request, Run *run, const Trainer *trainer, Error *error) {
    const scrawl_progress *progress = &run->record.progress;
    double now = clock_seconds();
    Loop loop = {request,         run, trainer, .start_time = now, .earlier_seconds = progress->seconds,
                 .save_time = now};
    run->trained = true;
    Status status = train(&loop, error);
    if (status == SCRAWL_STOPPED)
        status =
            checkpoint(&loop, error)
                ? error->status
                : FAIL(error, SCRAWL_STOPPED, "stopped %s step %lld of %lld",
                       run->record.validation_due || record_at_end(&run->record) ? "while validating" : "at",
                       (long long)progress->step, (long long)progress->steps);
    if (status == SCRAWL_DIVERGED) /* the state stays that of the last save */
        TRY(save(&loop, SAVE_MODEL, error));
    return status;
}
