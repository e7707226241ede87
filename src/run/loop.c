/* The training loop. Its first half looks at the model between steps, each time in a meeting of the ranks: it
 * validates, samples, and keeps the best weights. The second takes steps, and decides when to save and stop.
 */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "optim/schedule.h"
#include "run/ranks.h"
#include "run/stages.h"
#include "sample/sampler.h"
#include "step/evaluate.h"
#include "tokens/batches.h"

enum { SAMPLE_LENGTH = 160, SAMPLE_LINES = 8 };

static void update_clock(Trainer *trainer) {
    scrawl_progress *progress = &trainer->run->record.progress;
    progress->seconds = trainer->earlier_seconds + clock_seconds() - trainer->start_time;
    progress->tokens_per_second = (double)progress->tokens / fmax(progress->seconds, 1e-9);
}

/* Reports progress, and returns whether the caller wants the run to stop. */
static bool ask_caller(void *context) {
    Trainer *trainer = context;
    const RunRequest *request = trainer->request;
    update_clock(trainer);
    return request->callback && request->callback(request->callback_context, &trainer->run->record.progress);
}

/* SCRAWL_DIVERGED, with `what` as the subject of "not finite". */
static Status diverged(const Trainer *trainer, const char *what, int64_t step, Error *error) {
    const Settings *settings = &trainer->run->record.settings;
    return FAIL(error, SCRAWL_DIVERGED,
                "training diverged: %s not finite at step %lld, and the last good weights, of step %lld, are "
                "kept; train again with a lower %s%s%s, or a longer `warmup`",
                what, (long long)step, (long long)trainer->run->record.progress.best_step,
                settings->optimizer == OPTIMIZER_MUON && settings->muon_lr != SETTING_AUTO
                    ? "`lr` and `muon-lr`"
                    : "`lr`",
                settings->clip > 0 ? "" : ", `clip=1`", settings->norm == NORM_NONE ? ", a `norm`" : "");
}

/* Makes the present weights the ones that the run keeps. */
static void keep_weights(Trainer *trainer) {
    const Parameters *present = trainer->model->parameters;
    memcpy(trainer->run->model->parameters->values, present->values, present->size * sizeof(float));
    trainer->run->record.progress.best_step = trainer->run->record.progress.step;
}

static Status score(Trainer *trainer, const Model *model, const Tokens *text, size_t windows, double *loss,
                    Error *error) {
    Evaluation result;
    EvaluateOptions options = {
        .max_windows = windows, .team = trainer->request->team, .stop = ask_caller, .stop_context = trainer};
    TRY(evaluate(model, &trainer->scoring, text, options, &result, error));
    *loss = result.loss;
    if (!isfinite(*loss))
        return diverged(trainer, "the loss is", trainer->run->record.progress.step, error);
    return SCRAWL_OK;
}

/* An update can ruin the weights before any loss shows it, and even leave them finite. So they are tried on
 * one window before they are saved or sampled. With `keep`, sound ones are kept unless a validation has
 * chosen. */
static Status check_weights(Trainer *trainer, bool keep, Error *error) {
    TRY(stepper_gather(trainer->stepper, error));
    StateArray arrays[STATE_ARRAYS];
    stepper_state(trainer->stepper, arrays);
    bool finite = true;
    for (int i = 0; i < STATE_ARRAYS; i++)
        for (size_t j = 0; j < trainer->model->parameters->size; j++)
            finite &= isfinite(arrays[i].values[j]) != 0;
    if (!finite)
        return diverged(trainer, "the weights are", trainer->run->record.progress.step, error);
    double loss;
    Tokens window =
        tokens_slice(&trainer->run->corpus->training, 0, (size_t)trainer->run->record.settings.context + 1);
    TRY(score(trainer, trainer->model, &window, 0, &loss, error));
    if (keep && isnan(trainer->run->record.best_score))
        keep_weights(trainer);
    return SCRAWL_OK;
}

/* Fills in the validation loss of the history's last point. The caller may stop it, which changes nothing. */
static Status validate(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    HistoryPoint *point = record_point(record, record->progress.step);
    double loss;
    TRY(score(trainer, trainer->model, &trainer->run->corpus->validation, record->subset_windows, &loss,
              error));
    *(record->subset_windows ? &point->subset_loss : &point->val_loss) = loss;
    record->stale_validations++;
    if (isnan(record->best_score) || loss < record->best_score) {
        keep_weights(trainer);
        record->best_score = loss;
        record->stale_validations = 0;
    }
    record->progress.val_loss = loss;
    record->progress.best_val_loss = record->best_score;
    record->progress.val_is_subset = record->subset_windows != 0;
    return SCRAWL_OK;
}

/* Samples are for the report, so a run without a folder takes none. */
static Status take_sample(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    History *history = &record->history;
    int step = (int)record->progress.step;
    if (!trainer->request->save ||
        (history->sample_count > 0 && history->samples[history->sample_count - 1].step == step))
        return SCRAWL_OK;
    TRY(check_weights(trainer, false, error));
    int scale = record_at_end(record) ? 2 : 1; /* the report looks for copied text in the last one */
    SampleRequest request = {.length = record->settings.lines ? SAMPLE_LENGTH / 2 : scale * SAMPLE_LENGTH,
                             .count = record->settings.lines ? scale * SAMPLE_LINES : 1,
                             .seed = record->settings.seed,
                             .choice = {.temperature = 0.8, .top_p = 1}};
    Buffer text = {0};
    Status status = sample_text(trainer->model, &trainer->scoring, &request, &text, error);
    if (status == SCRAWL_OK)
        status = record_add_sample(record, step, buffer_text(&text), error);
    else if (status != SCRAWL_NO_MEMORY) /* the request is sound, so the model is not */
        status = diverged(trainer, "a prediction is", step, error);
    buffer_free(&text);
    return status;
}

/* Puts val_loss and best_val_loss on the whole validation text, where the present weights may turn out better
 * than those that a subset, or an earlier validation, chose. The caller may stop this too. */
static Status settle_losses(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    scrawl_progress *progress = &record->progress;
    const Tokens *text = &trainer->run->corpus->validation;
    if (!text->count)
        return SCRAWL_OK;
    HistoryPoint *last_point = record_point(record, progress->step);
    HistoryPoint *best_point = record_point(record, progress->best_step);
    double last = last_point ? last_point->val_loss : NAN, best = record->best_score;
    if (isnan(last))
        TRY(score(trainer, trainer->model, text, 0, &last, error));
    if (progress->best_step == progress->step)
        best = last;
    else if (record->subset_windows)
        TRY(score(trainer, trainer->run->model, text, 0, &best, error));
    if (last_point)
        last_point->val_loss = last;
    if (best_point)
        best_point->val_loss = best;
    if (last < best) {
        keep_weights(trainer);
        record->best_score = progress->val_loss;
    }
    progress->val_loss = last;
    progress->best_val_loss = fmin(last, best);
    progress->val_is_subset = false;
    return SCRAWL_OK;
}

/* Where ranks differ, the later one wins. */
enum { GO_ON, SAVE_AND_GO_ON, STOP_AT_END, STOP_FOR_TIME, STOP_FOR_CALLER };

static Status checkpoint(Trainer *trainer, Error *error) {
    if (trainer->run->record.progress.step == 0)
        return SCRAWL_OK;
    TRY(check_weights(trainer, true, error));
    trainer->save_time = clock_seconds();
    return save_files(trainer, SAVE_MODEL | SAVE_STATE, error);
}

/* Counts a step that was just taken, and gives it a point in the history if one is due. */
static Status count_step(Trainer *trainer, StepResult result, double rate_share, Error *error) {
    RunRecord *record = &trainer->run->record;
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
        return diverged(trainer, isfinite(result.loss) ? "the gradient is" : "the loss is", step + 1, error);
    if (isnan(record->best_score) && schedule_wants_point(settings, step))
        keep_weights(trainer); /* they have just proved sound, and the next ones may not */

    double rate_share = schedule_rate(settings, step);
    stepper_update(trainer->stepper, step, rate_share);
    return count_step(trainer, result, rate_share, error);
}

/* A step and all that is due after it; or, if a stop cut its validation short, the rest of that. */
static Status advance(Trainer *trainer, Error *error) {
    RunRecord *record = &trainer->run->record;
    if (!record->validation_due)
        TRY(take_step(trainer, error));
    int done = (int)record->progress.step;
    if (record->validation_due)
        TRY(validate(trainer, error));
    record->validation_due = false;
    if (trainer->run->folder.held && record_point(record, done))
        TRY(metrics_append(trainer->run, error));
    return schedule_wants_sample(&record->settings, done) ? take_sample(trainer, error) : SCRAWL_OK;
}

/* `step_start` is 0 before the first step of a sitting. */
static int own_verdict(Trainer *trainer, double step_start) {
    const Run *run = trainer->run;
    bool asked = ask_caller(trainer);
    double now = clock_seconds(), limit = trainer->time_limit;
    if (record_at_end(&run->record))
        return STOP_AT_END;
    if (asked)
        return STOP_FOR_CALLER;
    if (limit > 0 && now - trainer->start_time >= limit)
        return STOP_FOR_TIME;
    bool due = step_start > 0 && run->folder.held &&
               (run_folder_is_lost(&run->folder) ||
                schedule_wants_save(&run->record.settings, (int)run->record.progress.step,
                                    now - trainer->save_time, now - step_start));
    return due ? SAVE_AND_GO_ON : GO_ON;
}

static Status finish(Trainer *trainer, Error *error) {
    enum { LONG_VALIDATION = 1 << 20 }; /* characters */
    RunRecord *record = &trainer->run->record;
    scrawl_progress *progress = &record->progress;
    const Notes *notes = &trainer->request->notes;
    size_t validation = trainer->run->corpus->validation.count;
    if (progress->step < progress->steps)
        note(notes, "stopping early at step %lld: `patience=%d` ran out, and the best was step %lld",
             (long long)progress->step, record->settings.patience, (long long)progress->best_step);
    if (validation > LONG_VALIDATION) {
        TRY(checkpoint(trainer, error));
        note(notes, "the run is saved, and is now scored on all %zu validation characters", validation);
    }
    TRY(check_weights(trainer, true, error));
    TRY(settle_losses(trainer, error));
    TRY(take_sample(trainer, error));

    update_clock(trainer);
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
    TRY(check_weights(trainer, true, error));
    TRY(settle_losses(trainer, error));
    return save_files(trainer, SAVE_MODEL, error);
}

/* SCRAWL_STOPPED means that the caller has asked, on every rank, and that the run is still to be saved. */
static Status train(Trainer *trainer, Error *error) {
    for (double step_start = 0;;) {
        int verdict = own_verdict(trainer, step_start);
        TRY(ranks_agree(trainer->request, SCRAWL_OK, &verdict, error));
        if (verdict == STOP_FOR_CALLER)
            return SCRAWL_STOPPED;
        if (verdict == STOP_FOR_TIME)
            return pause_for_time(trainer, error);
        if (verdict == STOP_AT_END)
            return finish(trainer, error);
        if (verdict == SAVE_AND_GO_ON)
            TRY(ranks_agree(trainer->request, checkpoint(trainer, error), NULL, error));
        step_start = clock_seconds();
        TRY(advance(trainer, error));
    }
}

Status loop_train(Trainer *trainer, Error *error) {
    const RunRecord *record = &trainer->run->record;
    trainer->start_time = trainer->save_time = clock_seconds();
    trainer->earlier_seconds = record->progress.seconds;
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
