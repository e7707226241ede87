#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "run/loop.h"
#include "sample/sampler.h"
#include "step/evaluate.h"

enum { SAMPLE_LENGTH = 160, SAMPLE_LINES = 8 };

void watch_clock(Loop *loop) {
    scrawl_progress *progress = &loop->run->record.progress;
    progress->seconds = loop->earlier_seconds + clock_seconds() - loop->start_time;
    progress->tokens_per_second = (double)progress->tokens / fmax(progress->seconds, 1e-9);
}

bool watch_caller(void *context) {
    Loop *loop = context;
    const RunRequest *request = loop->request;
    watch_clock(loop);
    return request->callback && request->callback(request->callback_context, &loop->run->record.progress);
}

Status watch_diverged(const Loop *loop, const char *what, int64_t step, Error *error) {
    const Settings *settings = &loop->run->record.settings;
    return FAIL(error, SCRAWL_DIVERGED,
                "training diverged: %s not finite at step %lld, and the last good weights, of step %lld, are "
                "kept; train again with a lower %s%s%s, or a longer `warmup`",
                what, (long long)step, (long long)loop->run->record.progress.best_step,
                settings->optimizer == OPTIMIZER_MUON && settings->muon_lr != SETTING_AUTO
                    ? "`lr` and `muon-lr`"
                    : "`lr`",
                settings->clip > 0 ? "" : ", `clip=1`", settings->norm == NORM_NONE ? ", a `norm`" : "");
}

void watch_keep(Loop *loop) {
    const Parameters *present = loop->trainer->model->parameters;
    memcpy(loop->run->model->parameters->values, present->values, present->size * sizeof(float));
    loop->run->record.progress.best_step = loop->run->record.progress.step;
}

/* A run's losses and samples are those that its saved model gives, however it trains. */
static Machine in_fp32(Machine machine) {
    machine.precision = PRECISION_FP32;
    return machine;
}

static Status score(Loop *loop, const Model *model, const Tokens *text, size_t windows, double *loss,
                    Error *error) {
    Evaluation result;
    Machine machine = in_fp32(loop->trainer->machine);
    EvaluateOptions options = {
        .max_windows = windows, .team = loop->request->team, .stop = watch_caller, .stop_context = loop};
    TRY(evaluate(model, &machine, text, options, &result, error));
    *loss = result.loss;
    if (!isfinite(*loss))
        return watch_diverged(loop, "the loss is", loop->run->record.progress.step, error);
    return SCRAWL_OK;
}

/* An update can ruin the weights before any loss shows it, and even leave them finite. So they are tried on
 * one window before they are saved or sampled. */
static Status check_weights(Loop *loop, Error *error) {
    TRY(stepper_gather(loop->trainer->stepper, error));
    StateArray arrays[STATE_ARRAYS];
    stepper_state(loop->trainer->stepper, arrays);
    bool finite = true;
    for (int i = 0; i < STATE_ARRAYS; i++)
        for (size_t j = 0; j < loop->trainer->model->parameters->size; j++)
            finite &= isfinite(arrays[i].values[j]) != 0;
    if (!finite)
        return watch_diverged(loop, "the weights are", loop->run->record.progress.step, error);
    double loss;
    Tokens window =
        tokens_slice(&loop->run->corpus->training, 0, (size_t)loop->run->record.settings.context + 1);
    return score(loop, loop->trainer->model, &window, 0, &loss, error);
}

Status watch_check_and_keep(Loop *loop, Error *error) {
    TRY(check_weights(loop, error));
    if (isnan(loop->run->record.best_score))
        watch_keep(loop);
    return SCRAWL_OK;
}

Status watch_validate(Loop *loop, Error *error) {
    RunRecord *record = &loop->run->record;
    HistoryPoint *point = &record->history.points[record->history.point_count - 1];
    double loss;
    TRY(score(loop, loop->trainer->model, &loop->run->corpus->validation, record->subset_windows, &loss,
              error));
    *(record->subset_windows ? &point->subset_loss : &point->val_loss) = loss;
    record->stale_validations++;
    if (isnan(record->best_score) || loss < record->best_score) {
        watch_keep(loop);
        record->best_score = loss;
        record->stale_validations = 0;
    }
    record->progress.val_loss = loss;
    record->progress.best_val_loss = record->best_score;
    record->progress.val_is_subset = record->subset_windows != 0;
    return SCRAWL_OK;
}

/* Samples are for the report, so a run without a folder takes none. */
Status watch_sample(Loop *loop, Error *error) {
    RunRecord *record = &loop->run->record;
    History *history = &record->history;
    int step = (int)record->progress.step;
    if (!loop->request->save ||
        (history->sample_count > 0 && history->samples[history->sample_count - 1].step == step))
        return SCRAWL_OK;
    TRY(check_weights(loop, error));
    int scale = record_at_end(record) ? 2 : 1; /* the report looks for copied text in the last one */
    SampleRequest request = {.length = record->settings.lines ? SAMPLE_LENGTH / 2 : scale * SAMPLE_LENGTH,
                             .count = record->settings.lines ? scale * SAMPLE_LINES : 1,
                             .seed = record->settings.seed,
                             .choice = {.temperature = 0.8, .top_p = 1}};
    Buffer text = {0};
    Machine machine = in_fp32(loop->trainer->machine);
    Status status = sample_text(loop->trainer->model, &machine, &request, &text, error);
    if (status == SCRAWL_OK)
        status = history_add_sample(history, step, buffer_text(&text), error);
    else if (status != SCRAWL_NO_MEMORY) /* the request is sound, so the model is not */
        status = watch_diverged(loop, "a prediction is", step, error);
    buffer_free(&text);
    return status;
}

/* The present weights may turn out better than those that a subset, or an earlier validation, chose. */
Status watch_settle_losses(Loop *loop, Error *error) {
    RunRecord *record = &loop->run->record;
    scrawl_progress *progress = &record->progress;
    const Tokens *text = &loop->run->corpus->validation;
    if (!text->count)
        return SCRAWL_OK;
    HistoryPoint *last_point = history_find(&record->history, (int)progress->step);
    HistoryPoint *best_point = history_find(&record->history, (int)progress->best_step);
    double last = last_point ? last_point->val_loss : NAN, best = record->best_score;
    if (isnan(last))
        TRY(score(loop, loop->trainer->model, text, 0, &last, error));
    if (progress->best_step == progress->step)
        best = last;
    else if (record->subset_windows)
        TRY(score(loop, loop->run->model, text, 0, &best, error));
    if (last_point)
        last_point->val_loss = last;
    if (best_point)
        best_point->val_loss = best;
    if (last < best) {
        watch_keep(loop);
        record->best_score = progress->val_loss;
    }
    progress->val_loss = last;
    progress->best_val_loss = fmin(last, best);
    progress->val_is_subset = false;
    return SCRAWL_OK;
}
