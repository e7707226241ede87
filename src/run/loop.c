/* The training loop: take a step, look at the model when the schedule says so, decide whether to stop.
 * Every rank of a team runs it, on the same weights and losses. Only clocks, callers and failures differ
 * between ranks, so they meet about those. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "optim/schedule.h"
#include "report/run_page.h"
#include "run/trainer.h"
#include "sample/sampler.h"
#include "step/evaluate.h"
#include "tokens/batches.h"

enum {
    SAMPLE_LENGTH = 160,
    SAMPLE_LINES = 8,
    LONG_VALIDATION = 1 << 20, /* characters; a longer text is scored in pieces, and can be interrupted */
    VALIDATION_PIECE = 1 << 16
};

/* Where ranks differ, the later one wins. */
typedef enum { GO_ON, STOP_AT_END, STOP_FOR_TIME, STOP_FOR_CALLER } Stop;

static void read_clock(Trainer *trainer) {
    scrawl_progress *progress = &trainer->record->progress;
    progress->seconds = trainer->earlier_seconds + clock_seconds() - trainer->start_time;
    progress->tokens_per_second = (double)progress->tokens / fmax(progress->seconds, 1e-9);
}

static bool caller_stops(Trainer *trainer) {
    const RunRequest *request = trainer->request;
    read_clock(trainer);
    return request->callback && request->callback(request->callback_context, &trainer->record->progress);
}

static Stop own_reason_to_stop(Trainer *trainer) {
    bool asked = caller_stops(trainer);
    if (record_at_end(trainer->record))
        return STOP_AT_END;
    if (asked)
        return STOP_FOR_CALLER;
    bool late = trainer->time_limit > 0 && clock_seconds() - trainer->start_time >= trainer->time_limit;
    return late ? STOP_FOR_TIME : GO_ON;
}

static Status decide_to_stop(Trainer *trainer, Stop *stop, Error *error) {
    TRY(team_check(trainer->team, error));
    *stop = (Stop)team_largest(trainer->team, own_reason_to_stop(trainer));
    return SCRAWL_OK;
}

static Status diverged(const Trainer *trainer, const char *what, int64_t step, Error *error) {
    const Settings *settings = &trainer->record->settings;
    return FAIL(error, SCRAWL_DIVERGED,
                "training diverged: %s not finite at step %lld, and the last good weights, of step %lld, are "
                "kept; train again with a lower %s%s%s, or a longer `warmup`",
                what, (long long)step, (long long)trainer->record->progress.best_step,
                settings->optimizer == OPTIMIZER_MUON && settings->muon_lr != SETTING_AUTO
                    ? "`lr` and `muon-lr`"
                    : "`lr`",
                settings->clip > 0 ? "" : ", `clip=1`", settings->norm == NORM_NONE ? ", a `norm`" : "");
}

/* Makes the present weights the ones that the run keeps. */
static void keep_weights(Trainer *trainer) {
    const Parameters *present = trainer->model->parameters;
    memcpy(trainer->run->model->parameters->values, present->values, present->size * sizeof(float));
    trainer->record->progress.best_step = trainer->record->progress.step;
}

/* A run's losses and samples are those that its saved model gives, however it trains. */
static Machine in_fp32(Machine machine) {
    machine.precision = PRECISION_FP32;
    return machine;
}

static Status score(Trainer *trainer, const Model *model, const Tokens *text, size_t windows, double *loss,
                    Error *error) {
    Evaluation result;
    Machine machine = in_fp32(trainer->machine);
    TRY(evaluate(model, &machine, text, (EvaluateOptions){.max_windows = windows, .team = trainer->team},
                 &result, error));
    *loss = result.loss;
    if (!isfinite(*loss))
        return diverged(trainer, "the loss is", trainer->record->progress.step, error);
    return SCRAWL_OK;
}

/* An update can ruin the weights before any loss shows it, and even leave them finite. So they are tried on
 * one window before they are saved or sampled. */
static Status check_weights(Trainer *trainer, Error *error) {
    TRY(stepper_gather(trainer->stepper, error));
    StateArray arrays[STATE_ARRAYS];
    stepper_state(trainer->stepper, arrays);
    bool finite = true;
    for (int i = 0; i < STATE_ARRAYS; i++)
        for (size_t j = 0; j < trainer->model->parameters->size; j++)
            finite &= isfinite(arrays[i].values[j]) != 0;
    if (!finite)
        return diverged(trainer, "the weights are", trainer->record->progress.step, error);
    double loss;
    Tokens window =
        tokens_slice(&trainer->corpus->training, 0, (size_t)trainer->record->settings.context + 1);
    return score(trainer, trainer->model, &window, 0, &loss, error);
}

/* Until a validation says otherwise, the latest weights are the best. */
static Status check_and_keep(Trainer *trainer, Error *error) {
    TRY(check_weights(trainer, error));
    if (isnan(trainer->record->best_score))
        keep_weights(trainer);
    return SCRAWL_OK;
}

static Status checkpoint(Trainer *trainer, Error *error) {
    if (trainer->record->progress.step == 0)
        return SCRAWL_OK;
    TRY(check_and_keep(trainer, error));
    trainer->save_time = clock_seconds();
    return trainer_save(trainer, SAVE_MODEL | SAVE_METRICS | SAVE_STATE, error);
}

static Status validate(Trainer *trainer, HistoryPoint *point, Error *error) {
    RunRecord *record = trainer->record;
    double loss;
    TRY(score(trainer, trainer->model, &trainer->corpus->validation, record->subset_windows, &loss, error));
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
    RunRecord *record = trainer->record;
    History *history = &record->history;
    int step = (int)record->progress.step;
    if (!trainer->request->save ||
        (history->sample_count > 0 && history->samples[history->sample_count - 1].step == step))
        return SCRAWL_OK;
    TRY(check_weights(trainer, error));
    int scale = record_at_end(record) ? 2 : 1; /* the report looks for copied text in the last one */
    SampleRequest request = {.length = record->settings.lines ? SAMPLE_LENGTH / 2 : scale * SAMPLE_LENGTH,
                             .count = record->settings.lines ? scale * SAMPLE_LINES : 1,
                             .seed = record->settings.seed,
                             .choice = {.temperature = 0.8, .top_p = 1}};
    Buffer text = {0};
    Machine machine = in_fp32(trainer->machine);
    Status status = sample_text(trainer->model, &machine, &request, &text, error);
    if (status == SCRAWL_OK)
        status = history_add_sample(history, step, buffer_text(&text), error);
    else if (status != SCRAWL_NO_MEMORY) /* the request is sound, so the model is not */
        status = diverged(trainer, "a prediction is", step, error);
    buffer_free(&text);
    return status;
}

/* Counts a step that was just taken, and does what is due after it. */
static Status observe(Trainer *trainer, StepResult result, double rate_share, Error *error) {
    RunRecord *record = trainer->record;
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

    bool validating =
        trainer->validation_interval && (done % trainer->validation_interval == 0 || done == settings->steps);
    if (validating)
        TRY(validate(trainer, &point, error));
    if (validating || schedule_wants_point(settings, done)) {
        TRY(history_add_point(history, point, error));
        record->pending_loss = 0;
        TRY(trainer_save_point(trainer, error));
    }
    return schedule_wants_sample(settings, done) ? take_sample(trainer, error) : SCRAWL_OK;
}

static Status take_step(Trainer *trainer, Error *error) {
    const RunRecord *record = trainer->record;
    const Settings *settings = &record->settings;
    int step = (int)record->progress.step;
    Batches batches = {.tokens = &trainer->corpus->training,
                       .length = settings->context,
                       .sequences = settings->batch * settings->accumulate,
                       .seed = settings->seed,
                       .shuffled = settings->sampling == SAMPLING_SHUFFLED};
    batches_fill(&batches, step, 0, batches.sequences, trainer->inputs, trainer->targets);

    StepResult result = stepper_gradient(trainer->stepper, trainer->inputs, trainer->targets, step);
    if (!isfinite(result.loss) || !isfinite(result.gradient_norm))
        return diverged(trainer, isfinite(result.loss) ? "the gradient is" : "the loss is", step + 1, error);
    if (isnan(record->best_score) && schedule_wants_point(settings, step))
        keep_weights(trainer); /* they have just proved sound, and the next ones may not */

    double rate_share = schedule_rate(settings, step);
    stepper_update(trainer->stepper, step, rate_share);
    return observe(trainer, result, rate_share, error);
}

/* The loss of the whole validation text. The pieces of a long one are whole windows, and overlap by the one
 * character that is the last target of a piece and the first input of the next. */
static Status score_whole(Trainer *trainer, const Model *model, double *loss, Error *error) {
    const Tokens *text = &trainer->corpus->validation;
    if (text->count <= LONG_VALIDATION)
        return score(trainer, model, text, 0, loss, error);
    note(&trainer->request->notes, "scoring the weights of step %lld on all %zu validation characters",
         (long long)(model == trainer->run->model ? trainer->record->progress.best_step
                                                  : trainer->record->progress.step),
         text->count);
    size_t piece = size_round_up(VALIDATION_PIECE, (size_t)model->settings.context),
           targets = text->count - 1;
    double sum = 0;
    for (size_t first = 0; first < targets; first += piece) {
        TRY(team_check(trainer->team, error));
        if (team_any(trainer->team, caller_stops(trainer)))
            return FAIL(error, SCRAWL_STOPPED,
                        "stopped during the last validation; resume the run to finish");
        size_t count = MIN(piece, targets - first);
        Tokens slice = tokens_slice(text, first, count + 1);
        TRY(score(trainer, model, &slice, 0, loss, error));
        sum += *loss * (double)count;
    }
    *loss = sum / (double)targets;
    return SCRAWL_OK;
}

/* Puts val_loss and best_val_loss on the whole validation text, where the present weights may turn out
 * better than those that a subset, or an earlier validation, chose. */
static Status settle_losses(Trainer *trainer, Error *error) {
    RunRecord *record = trainer->record;
    scrawl_progress *progress = &record->progress;
    if (!trainer->corpus->validation.count)
        return SCRAWL_OK;
    HistoryPoint *last_point = history_find(&record->history, (int)progress->step);
    HistoryPoint *best_point = history_find(&record->history, (int)progress->best_step);
    double last = last_point ? last_point->val_loss : NAN, best = best_point ? best_point->val_loss : NAN;
    if (isnan(last))
        TRY(score_whole(trainer, trainer->model, &last, error));
    if (progress->best_step == progress->step)
        best = last;
    else if (isnan(best))
        TRY(score_whole(trainer, trainer->run->model, &best, error));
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

static void advise(const RunRecord *record, const Notes *notes) {
    double guessing = log((double)record->progress.vocabulary_size);
    Buffer advice = {0};
    if (record_ran_away(record))
        note(notes, "the loss is %.3g, and guessing would give %.3g; train again with a lower `lr`",
             record->progress.train_loss, guessing);
    else if (run_report_overfitting(record, &advice) && !advice.failed)
        note(notes, "%s", advice.data);
    buffer_free(&advice);
}

static Status finish(Trainer *trainer, Error *error) {
    RunRecord *record = trainer->record;
    scrawl_progress *progress = &record->progress;
    const Notes *notes = &trainer->request->notes;
    if (progress->step < progress->steps)
        note(notes, "stopping early at step %lld: `patience=%d` ran out, and the best was step %lld",
             (long long)progress->step, record->settings.patience, (long long)progress->best_step);
    if (trainer->corpus->validation.count > LONG_VALIDATION)
        TRY(checkpoint(trainer, error));
    TRY(check_and_keep(trainer, error));
    TRY(settle_losses(trainer, error));
    TRY(take_sample(trainer, error));
    advise(record, notes);

    read_clock(trainer);
    progress->finished = true;
    Status status = trainer_save(trainer, SAVE_MODEL | SAVE_METRICS | SAVE_REPORT | SAVE_STATE, error);
    if (status != SCRAWL_OK) { /* keep the steps if at all possible; a resume then only writes the files */
        progress->finished = false;
        (void)trainer_save(trainer, SAVE_STATE, NULL);
    }
    return status;
}

/* The state is saved first, so what is done here for the user's sake leaves no trace in a resumed run. */
static Status pause_run(Trainer *trainer, Stop stop, Error *error) {
    const scrawl_progress *progress = &trainer->record->progress;
    TRY(checkpoint(trainer, error));
    if (stop == STOP_FOR_TIME) {
        TRY(check_and_keep(trainer, error));
        TRY(settle_losses(trainer, error));
        return trainer_save(trainer, SAVE_MODEL | SAVE_REPORT, error);
    }
    if (progress->step > 0)
        TRY(trainer_save(trainer, SAVE_REPORT, error));
    return FAIL(error, SCRAWL_STOPPED, "stopped at step %lld of %lld", (long long)progress->step,
                (long long)progress->steps);
}

static Status train(Trainer *trainer, Error *error) {
    const RunRecord *record = trainer->record;
    Stop stop;
    TRY(decide_to_stop(trainer, &stop, error));
    while (stop == GO_ON) {
        double before = clock_seconds();
        TRY(take_step(trainer, error));
        TRY(decide_to_stop(trainer, &stop, error));
        double now = clock_seconds();
        bool due = schedule_wants_save(&record->settings, (int)record->progress.step,
                                       now - trainer->save_time, now - before);
        if (stop == GO_ON && trainer->request->save && team_any(trainer->team, due))
            TRY(team_agree(trainer->team, checkpoint(trainer, error), error));
    }
    return stop == STOP_AT_END ? finish(trainer, error) : pause_run(trainer, stop, error);
}

Status trainer_loop(Trainer *trainer, Error *error) {
    trainer->earlier_seconds = trainer->record->progress.seconds;
    trainer->start_time = trainer->save_time = clock_seconds();
    Status status = train(trainer, error);
    if (status == SCRAWL_DIVERGED) { /* the state stays that of the last save */
        trainer->divergence = error->message;
        TRY(trainer_save(trainer, SAVE_MODEL | SAVE_METRICS | SAVE_REPORT, error));
    }
    return status;
}
