/* The training loop: it takes steps, and decides when to look at the model, to save and to stop. */
#include <math.h>

#include "base/clock.h"
#include "optim/schedule.h"
#include "run/ranks.h"
#include "run/stages.h"
#include "tokens/batches.h"

/* Where ranks differ, the later one wins. */
enum { GO_ON, SAVE_AND_GO_ON, STOP_AT_END, STOP_FOR_TIME, STOP_FOR_CALLER };

static Status checkpoint(Trainer *trainer, Error *error) {
    if (trainer->run->record.progress.step == 0)
        return SCRAWL_OK;
    TRY(look_check_weights(trainer, true, error));
    trainer->pace.saved = clock_seconds();
    TRY(save_files(trainer, SAVE_MODEL | SAVE_STATE, error));
    trainer->pace.save_seconds = clock_seconds() - trainer->pace.saved;
    return SCRAWL_OK;
}

/* Counts a step that was just taken, and gives it a point in the history if one is due. */
static Status count_step(Trainer *trainer, StepResult result, double rate_share, Error *error) {
    RunRecord *record = &trainer->run->record;
    const Settings *settings = &record->settings;
    History *history = &record->history;
    int done = (int)++record->progress.step;
    int last_point = history->point_count ? history->points[history->point_count - 1].step : 0;
    record->progress.tokens += (int64_t)settings_step_tokens(settings);
    record->pending_loss += result.loss / record_characters_a_token(record);
    HistoryPoint point = {.step = done,
                          .train_loss = record->pending_loss / (done - last_point),
                          .rate = rate_share * settings->lr,
                          .gradient_norm = result.gradient_norm,
                          .val_loss = NAN,
                          .subset_loss = NAN};
    record->progress.train_loss = point.train_loss;

    int interval = trainer->validation_interval;
    bool validating = interval && (done % interval == 0 || done == settings->steps);
    if (!validating && !schedule_wants_point(settings, done))
        return SCRAWL_OK;
    TRY(record_add_point(record, point, error));
    record->pending_loss = 0;
    record->validation_due = validating;
    return SCRAWL_OK;
}

static Status take_step(Trainer *trainer, Error *error) {
    const RunRecord *record = &trainer->run->record;
    const Settings *settings = &record->settings;
    int step = (int)record->progress.step;
    double start = clock_seconds();
    Batches batches = {.tokens = &trainer->run->corpus->training,
                       .length = settings->context,
                       .sequences = settings->batch * settings->accumulate,
                       .seed = settings->seed,
                       .shuffled = settings->sampling == SAMPLING_SHUFFLED};
    batches_fill(&batches, step, 0, batches.sequences, trainer->inputs, trainer->targets);
    if (trainer->model->ngrams)
        TRY(ranks_agree(trainer->request, ngrams_leave_out(trainer->model->ngrams, &batches, step, error),
                        NULL, error));

    StepResult result = stepper_gradient(trainer->stepper, trainer->inputs, trainer->targets, step);
    if (!isfinite(result.loss) || !isfinite(result.gradient_norm))
        return look_diverged(trainer, isfinite(result.loss) ? "the gradient is" : "the loss is", step + 1,
                             error);
    if (isnan(record->best_score) && schedule_wants_point(settings, step))
        look_keep_weights(trainer); /* they have just proved sound, and the next ones may not */

    double rate_share = schedule_rate(settings, step);
    stepper_update(trainer->stepper, step, rate_share);
    TRY(count_step(trainer, result, rate_share, error));
    return pace_count_step(trainer, clock_seconds() - start, error);
}

/* A step and all that is due after it; or, if a stop cut its validation short, the rest of that. */
static Status advance(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    TRY(look_before(trainer, error));
    if (!record->validation_due)
        TRY(take_step(trainer, error));
    int done = (int)record->progress.step;
    if (record->validation_due)
        TRY(look_validate(trainer, error));
    record->validation_due = false;
    if (trainer->run->folder.held && record_point(record, done))
        TRY(metrics_append(trainer->run, error));
    return look_sample(trainer, error);
}

/* A sitting that has just begun has nothing to save. */
static int own_verdict(Trainer *trainer, bool advanced) {
    const Run *run = trainer->run;
    bool asked = look_ask_caller(trainer);
    if (record_at_end(&run->record))
        return STOP_AT_END;
    if (asked)
        return STOP_FOR_CALLER;
    if (pace_is_out_of_time(trainer))
        return STOP_FOR_TIME;
    bool due = advanced && run->folder.held && (run_folder_is_lost(&run->folder) || pace_wants_save(trainer));
    return due ? SAVE_AND_GO_ON : GO_ON;
}

static Status finish(Trainer *trainer, Error *error) {
    enum { LONG_VALIDATION = 1 << 20 }; /* tokens */
    RunRecord *record = &trainer->run->record;
    scrawl_progress *progress = &record->progress;
    const Notes *notes = &trainer->request->notes;
    size_t validation = trainer->run->corpus->validation.count;
    if (progress->step < progress->steps)
        note(notes, "stopping early at step %lld: `patience=%d` ran out, and the best was step %lld",
             (long long)progress->step, record->settings.patience, (long long)progress->best_step);
    if (validation > LONG_VALIDATION && progress->val_share == 1) {
        TRY(checkpoint(trainer, error));
        note(notes, "the run is saved, and is now scored on all %zu validation %ss", validation,
             record_token_name(&record->settings));
    }
    TRY(look_last(trainer, error));

    pace_update_clock(trainer);
    progress->finished = true;
    Status status = save_files(trainer, SAVE_MODEL | SAVE_METRICS | SAVE_STATE, error);
    if (status != SCRAWL_OK) { /* keep the steps if at all possible; a resume then only writes the files */
        progress->finished = false;
        (void)save_files(trainer, SAVE_STATE, NULL);
    }
    return status;
}

/* The state is saved first, so what is done here for the user's sake leaves no trace in a resumed run. */
static Status pause_for_time(Trainer *trainer, Error *error) {
    TRY(checkpoint(trainer, error));
    TRY(look_last(trainer, error));
    return save_files(trainer, SAVE_MODEL, error);
}

/* SCRAWL_STOPPED means that the caller has asked, on every rank, and that the run is still to be saved. */
static Status train(Trainer *trainer, Error *error) {
    for (bool advanced = false;; advanced = true) {
        int verdict = own_verdict(trainer, advanced);
        TRY(ranks_agree(trainer->request, SCRAWL_OK, &verdict, error));
        if (verdict == STOP_FOR_CALLER)
            return SCRAWL_STOPPED;
        if (verdict == STOP_FOR_TIME)
            return pause_for_time(trainer, error);
        if (verdict == STOP_AT_END)
            return finish(trainer, error);
        if (verdict == SAVE_AND_GO_ON)
            TRY(ranks_agree(trainer->request, checkpoint(trainer, error), NULL, error));
        TRY(advance(trainer, error));
    }
}

Status loop_train(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    trainer->pace.start = trainer->pace.saved = clock_seconds();
    trainer->pace.earlier_seconds = record->progress.seconds;
    record->kept_sample = NULL;
    trainer->run->trained = true;
    Status status = train(trainer, error);
    if (status == SCRAWL_STOPPED && (status = checkpoint(trainer, error)) == SCRAWL_OK)
        return FAIL(error, SCRAWL_STOPPED, "stopped %s step %lld of %d",
                    record->validation_due || record_at_end(record) ? "while validating" : "at",
                    (long long)record->progress.step, record->settings.steps);
    if (status == SCRAWL_DIVERGED) /* the state stays that of the last save */
        TRY(save_files(trainer, SAVE_MODEL, error));
    return status;
}
