#include "report/run_page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "report/page.h"
#include "tokens/copied.h"
#include "tokens/ngram.h"

/* A validation loss this far above its best is no longer a wobble, in nats. */
static const double CLEAR_RISE = 0.02;

/* A training loss below this share of the validation loss, and this far below it, is memory. */
static const double MEMORISED_SHARE = 0.6, MEMORISED_GAP = 0.3;

/* Two losses that differ by less than this share are as good as equal: another seed moves a loss as far. */
static const double SAME_LOSS = 0.005;

static const char STYLE[] =
    ".settings{columns:210px;column-gap:32px;margin:0;font-size:.92em}\n"
    ".settings div{display:flex;justify-content:space-between;gap:12px;padding:3px 0;break-inside:avoid;"
    "border-bottom:1px solid var(--rule)}\n"
    ".settings dt{color:var(--muted)}.settings dd{margin:0;overflow-wrap:anywhere}\n";

static const char *unit(const RunRecord *record) {
    return record_loss_unit(&record->settings);
}

const char *run_report_verdict(double loss, double other) {
    return fabs(loss - other) <= fmax(SAME_LOSS * other, 0.001) ? "about the same as"
           : loss < other                                       ? "better than"
                                                                : "worse than";
}

/* Overfitting ------------------------------------------------------------------------------------ */

/* The validation loss to draw at a point, or NaN: all of a run's are of the same characters. */
static double validation_at(const RunRecord *record, const HistoryPoint *point) {
    return record->subset_windows ? point->subset_loss : point->val_loss;
}

bool run_report_overfitting(const RunRecord *record, Buffer *advice) {
    const HistoryPoint *best = NULL, *last = NULL;
    for (int i = 0; i < record->history.point_count; i++) {
        const HistoryPoint *point = &record->history.points[i];
        if (!isfinite(validation_at(record, point)))
            continue;
        last = point;
        if (!best || validation_at(record, point) < validation_at(record, best))
            best = point;
    }
    if (!last)
        return false;
    double lowest = validation_at(record, best), latest = validation_at(record, last);
    /* If the training loss rose too, the trouble is the learning rate. */
    if (latest > lowest + CLEAR_RISE && last->train_loss < fmin(best->train_loss, lowest))
        buffer_printf(advice,
                      "The model overfits: after step %d its validation loss rose from %.3f to %.3f while "
                      "its training loss kept falling. The best weights are the ones kept.",
                      best->step, lowest, latest);
    else if (last->train_loss < fmin(MEMORISED_SHARE * latest, latest - MEMORISED_GAP))
        buffer_printf(advice,
                      "The model overfits: its loss is %.3f on the text it trained on, but %.3f on text "
                      "it has not seen.",
                      last->train_loss, latest);
    else
        return false;
    buffer_puts(advice, " More text helps most. Otherwise try");
    int steps = best->step < last->step ? best->step : divide_up(last->step, 2);
    if (record->init) { /* whose shape is not this run's to choose */
        buffer_printf(advice, " `steps=%d`, or a lower `lr`.", steps);
        return true;
    }
    if (record->settings.dropout < 0.35)
        buffer_printf(advice, " `dropout=%.2g`,", fmax(record->settings.dropout + 0.1, 0.2));
    buffer_printf(advice, " `steps=%d`, or a smaller `width` or fewer `layers`.", steps);
    return true;
}

/* Appends what is wrong with a run that has not diverged, if anything is. */
static bool find_trouble(const RunRecord *record, Buffer *trouble) {
    const scrawl_progress *progress = &record->progress;
    if (record_ran_away(record))
        buffer_printf(
            trouble,
            "The loss ran away: it is %.3g, and guessing would give %.3g. Train again with a lower `lr`.",
            progress->train_loss, record_blind_guess(record));
    else if (record->init && !progress->val_is_subset &&
             progress->best_val_loss > progress->initial_val_loss + CLEAR_RISE)
        buffer_printf(
            trouble,
            "Training made the model worse on this text: its validation loss rose from %.3f to %.3f. "
            "Train again with a lower `lr`.",
            progress->initial_val_loss, progress->best_val_loss);
    else
        return run_report_overfitting(record, trouble);
    return true;
}

/* The page --------------------------------------------------------------------------------------- */

/* NaN where there is nothing to measure. */
typedef struct {
    double ngram_loss;
    int ngram_context;          /* that gave the loss */
    double copied, kept_copied; /* of the history's last sample, and of the record's kept one */
} Yardsticks;

/* The lowest loss that counting alone gets, by the model's own counts if it has any. Otherwise they are of
 * the end of a long text. */
static Status measure_counting(const Run *run, const Corpus *corpus, Yardsticks *yardsticks, Error *error) {
    enum { ORDER = 7, MOST_COUNTED = 4 << 20, MOST_SCORED = 1 << 18 };
    size_t counted = MIN(corpus->training.count, MOST_COUNTED);
    Tokens training = tokens_slice(&corpus->training, corpus->training.count - counted, counted);
    Tokens validation = tokens_slice(&corpus->validation, 0, MIN(corpus->validation.count, MOST_SCORED));
    Ngrams *ngrams = ngrams_share(run->model->ngrams);
    if (!ngrams)
        TRY(ngrams_count(&training, ORDER, MOST_GRAMS, &ngrams, error));
    double losses[MAX_NGRAM + 1];
    ngrams_losses(ngrams, corpus->tokenizer.size, &validation, losses);
    for (int length = 0; length <= ngrams->order; length++)
        if (losses[length] < losses[yardsticks->ngram_context])
            yardsticks->ngram_context = length;
    size_t characters = 0, targets = 0;
    for (; targets + 1 < validation.count; targets++)
        characters += tokenizer_characters(&corpus->tokenizer, token_at(&validation, targets + 1));
    yardsticks->ngram_loss = losses[yardsticks->ngram_context] * (double)targets / (double)MAX(1, characters);
    ngrams_free(ngrams);
    return SCRAWL_OK;
}

static Status measure_copying(const Run *run, const Corpus *corpus, const char *sample, double *share,
                              Error *error) {
    return sample ? copied_share(corpus, run->record.settings.lines, sample, strlen(sample), share, error)
                  : SCRAWL_OK;
}

/* A pretrained model is held against its own start, and counts know nothing of targets that are left out. */
static Status measure(const Run *run, const Corpus *corpus, Yardsticks *yardsticks, Error *error) {
    const RunRecord *record = &run->record;
    const History *history = &record->history;
    *yardsticks = (Yardsticks){.ngram_loss = NAN, .copied = NAN, .kept_copied = NAN};
    if (isfinite(record->progress.best_val_loss) && !run->model->pretrained && !corpus->validation.unscored &&
        corpus->tokenizer.size <= NGRAM_VOCABULARY)
        TRY(measure_counting(run, corpus, yardsticks, error));
    TRY(measure_copying(run, corpus,
                        history->sample_count ? history->samples[history->sample_count - 1].text : NULL,
                        &yardsticks->copied, error));
    return measure_copying(run, corpus, record->kept_sample, &yardsticks->kept_copied, error);
}

static void write_meaning(Buffer *page, const RunRecord *record, Yardsticks yardsticks) {
    const scrawl_progress *progress = &record->progress;
    double loss = progress->best_val_loss, ngram = yardsticks.ngram_loss, before = progress->initial_val_loss;
    if (!isfinite(loss)) {
        page_element(page, "p class=\"lead\"",
                     "This run has no validation loss, so nothing here shows how the model does on text it "
                     "has not seen.");
        return;
    }
    Buffer text = {0};
    buffer_printf(&text,
                  "On text that was held out, the kept weights, of step %" PRId64
                  ", have a loss of %.3f nats a %s (%.2f bits).",
                  progress->best_step, loss, unit(record), loss / M_LN2);
    if (record->init && isfinite(before) && !progress->val_is_subset)
        buffer_printf(&text, " That is %s the %.3f before training.", run_report_verdict(loss, before),
                      before);
    if (isfinite(ngram))
        buffer_printf(
            &text, " It is %s the %.3f of the best n-gram model, which only counts what follows each %d %ss.",
            run_report_verdict(loss, ngram), ngram, yardsticks.ngram_context,
            record_token_name(&record->settings));
    buffer_printf(&text, " A blind guess gets %.3f.", record_blind_guess(record));
    if (record->settings.val_limit && progress->val_share < 1)
        buffer_printf(&text, " Validation losses are of a subset, %.2g%% of that text.",
                      100 * progress->val_share);
    page_element(page, "p class=\"lead\"", buffer_text(&text));
    page->failed |= text.failed;
    buffer_free(&text);
}

static void write_warnings(Buffer *page, const RunRecord *record, const char *diverged) {
    if (!diverged && !record->progress.finished)
        page_printf(page, "p class=\"warning\"",
                    "This run stopped at step %" PRId64 " of %" PRId64 ". --resume continues it.",
                    record->progress.step, record->progress.steps);
    Buffer trouble = {0};
    if (diverged)
        buffer_printf(&trouble, "This run failed: %s.", diverged);
    if (diverged || find_trouble(record, &trouble))
        page_warning(page, buffer_text(&trouble));
    page->failed |= trouble.failed;
    buffer_free(&trouble);
}

static void write_loss_fact(Buffer *page, const char *label, double loss) {
    if (isfinite(loss))
        page_fact(page, label, "%.4f", loss);
}

/* The history's last sample stands for the last weights only if it is theirs. */
static bool last_is_sampled(const RunRecord *record) {
    const History *history = &record->history;
    return history->sample_count && history->samples[history->sample_count - 1].step == record->progress.step;
}

static void write_facts(Buffer *page, const RunRecord *record, Yardsticks yardsticks) {
    const scrawl_progress *progress = &record->progress;
    buffer_puts(page, "<dl class=\"facts\">\n");
    if (record->init)
        write_loss_fact(page, "Before training", progress->initial_val_loss);
    write_loss_fact(page, "Best validation loss", progress->best_val_loss);
    write_loss_fact(page, "Last validation loss", progress->val_loss);
    write_loss_fact(page, "Training loss", progress->train_loss);
    write_loss_fact(page, "N-gram loss", yardsticks.ngram_loss);
    if (isfinite(yardsticks.kept_copied))
        page_fact(page, "Copied", "%.0f%%", 100 * yardsticks.kept_copied);
    if (last_is_sampled(record))
        page_fact(page, progress->best_step < progress->step ? "Copied, last weights" : "Copied", "%.0f%%",
                  100 * yardsticks.copied);
    if (progress->documents)
        page_fact(page, record->settings.lines ? "Lines" : "Documents", "%" PRId64,
                  progress->documents + progress->val_documents);
    page_fact(page, "Parameters", "%" PRId64, progress->parameters);
    if (progress->trained_parameters < progress->parameters)
        page_fact(page, "Trained parameters", "%" PRId64, progress->trained_parameters);
    page_fact(page, "Steps", "%" PRId64, progress->step);
    page_fact(page, "Time", "%.1f s", progress->seconds);
    buffer_puts(page, "</dl>\n");
    if (progress->best_step < progress->step)
        page_printf(
            page, "p",
            "The best validation loss and the plain figure for copying are those of the kept weights, of "
            "step %" PRId64
            ", which sample and export use. The last validation loss and the training loss are those of "
            "the last weights, of step %" PRId64 ", which --weights last chooses.",
            progress->best_step, progress->step);
}

size_t run_report_curve(const RunRecord *record, Curve curve, Point *points) {
    size_t count = 0;
    for (int i = 0; i < record->history.point_count; i++) {
        const HistoryPoint *point = &record->history.points[i];
        double values[] = {point->train_loss, validation_at(record, point), point->rate};
        if (curve != CURVE_VALIDATION || isfinite(values[curve]))
            points[count++] = (Point){.x = point->step, .y = values[curve]};
    }
    return count;
}

/* `points` has room for twice the history. */
static void write_loss_chart(Buffer *page, const RunRecord *record, Point *points, double ngram) {
    size_t n = (size_t)record->history.point_count;
    Series series[] = {
        {.name = "training", .points = points, .count = run_report_curve(record, CURVE_TRAINING, points)},
        {.name = "validation",
         .points = points + n,
         .count = run_report_curve(record, CURVE_VALIDATION, points + n)},
        {.name = "n-gram",
         .points = (Point[]){{.y = ngram}, {.x = points[n - 1].x, .y = ngram}},
         .count = 2}};
    series[1].markers = series[1].count <= 30;
    Chart chart = {.title = "Loss",
                   .x_label = "step",
                   .y_label = record->settings.tokenizer == TOKENIZER_BYTE ? "loss (nats a byte)"
                                                                           : "loss (nats a character)",
                   .series = series,
                   .series_count = isfinite(ngram) ? 3 : 1,
                   .y_fit_from = 0.04};
    page_chart(page, &chart,
               record->subset_windows
                   ? "Lower is better. The validation curve is of a fixed part of the validation "
                     "text; a finished run's figures above are of more of it."
                   : "Lower is better.");
}

static void write_curves(Buffer *page, const RunRecord *record, double ngram) {
    if (record->history.point_count == 0)
        return;
    Point *points = calloc((size_t)record->history.point_count, 2 * sizeof *points);
    if (!points) {
        page->failed = true;
        return;
    }
    buffer_puts(page, "<h2>Curves</h2>\n<div class=\"grid\">\n");
    write_loss_chart(page, record, points, ngram);
    Series series = {.points = points, .count = run_report_curve(record, CURVE_RATE, points)};
    Chart chart = {.title = "Learning rate",
                   .x_label = "step",
                   .y_label = "rate",
                   .series = &series,
                   .series_count = 1,
                   .y_from_zero = true};
    page_chart(page, &chart,
               record->settings.optimizer == OPTIMIZER_MUON ? "AdamW's rate. Muon's has the same shape."
                                                            : NULL);
    buffer_puts(page, "</div>\n");
    free(points);
}

static void write_sample(Buffer *page, HistorySample sample, const char *whose, double copied) {
    buffer_puts(page, "<figure>");
    page_printf(page, "h3", "Step %d%s", sample.step, whose);
    page_element(page, "pre dir=\"auto\"", sample.text);
    if (isfinite(copied))
        page_printf(page, "figcaption", "%.0f%% is copied.", 100 * copied);
    buffer_puts(page, "</figure>\n");
}

static void write_samples(Buffer *page, const RunRecord *record, Yardsticks yardsticks) {
    const History *history = &record->history;
    if (history->sample_count == 0)
        return;
    page_element(page, "h2", "Samples as training went on");
    if (record->settings.lines)
        page_element(page, "p",
                     "Each is by the weights of its step. A line is copied if the text has it too.");
    else
        page_printf(
            page, "p",
            "Each is by the weights of its step%s. Copied are the runs of %d %ss or more that the text "
            "has word for word.",
            record->progress.replies_only ? ", and replies to one prompt of the text"
            : record->progress.documents  ? ", and is one document, or the opening of a long one"
                                          : "",
            COPIED_MIN_RUN, unit(record));
    buffer_puts(page, "<div class=\"grid\">\n");
    int last = history->sample_count - 1;
    for (int i = 0; i < last; i++)
        write_sample(page, history->samples[i], "", NAN);
    write_sample(page, history->samples[last],
                 !last_is_sampled(record)                             ? ""
                 : record->progress.best_step < record->progress.step ? ": the last weights"
                                                                      : ": the kept weights",
                 yardsticks.copied);
    if (record->kept_sample)
        write_sample(page, record_latest_sample(record), ": the kept weights", yardsticks.kept_copied);
    buffer_puts(page, "</div>\n");
}

static void write_settings(Buffer *page, const Settings *settings) {
    buffer_puts(page, "<h2>Settings</h2>\n<dl class=\"settings\">\n");
    for (int i = 0; setting_at(i); i++) {
        SettingText value = setting_format(setting_at(i), settings);
        if (value.text[0])
            page_fact(page, setting_at(i)->name, "%s", value.text);
    }
    buffer_puts(page, "</dl>\n");
}

static void write_recipe(Buffer *page, const Run *run) {
    const RunRecord *record = &run->record;
    page_element(page, "h2", "To reproduce it");
    page_element(page, "pre", buffer_text(&run->command));
    buffer_puts(page, "<ul class=\"muted\">\n");
    for (int i = 0; i < record->input_count; i++)
        page_printf(page, "li", "%s: %zu %ss, CRC-32 %08" PRIx32, record->inputs[i].path,
                    record->inputs[i].characters, unit(record), record->inputs[i].checksum);
    if (run->model->pretrained)
        page_element(
            page, "li",
            "A pretrained model may have seen a published text, and then its loss on it flatters it.");
    page_printf(page, "li", "The same text, thread count and kernel set (%s) give the same bits.",
                record->kernels);
    buffer_puts(page, "</ul>\n");
}

Status run_report_write(const Run *run, const Corpus *corpus, const char *diverged, Error *error) {
    const RunRecord *record = &run->record;
    Yardsticks yardsticks;
    TRY(measure(run, corpus, &yardsticks, error));

    Buffer page = {0};
    page_begin(&page, "Training report", STYLE);
    page_element(&page, "p class=\"muted\"", run->folder.path);
    write_warnings(&page, record, diverged);
    write_meaning(&page, record, yardsticks);
    write_facts(&page, record, yardsticks);
    write_curves(&page, record, yardsticks.ngram_loss);
    write_samples(&page, record, yardsticks);
    write_settings(&page, &record->settings);
    write_recipe(&page, run);
    page_end(&page);
    return file_write_buffer(run_folder_place(&run->folder, RUN_REPORT), &page, error);
}

static bool page_is_stale(const RunFolder *folder) {
    struct stat page, state;
    if (stat(folder->paths[RUN_REPORT], &page) != 0 || stat(folder->paths[RUN_STATE], &state) != 0)
        return true;
    return page.st_mtime < state.st_mtime;
}

Status run_train_and_report(const RunRequest *request, Run *run, Error *error) {
    Error outcome = {0};
    Status status = run_train(request, run, &outcome);
    Buffer trouble = {0};
    if (status == SCRAWL_OK && run->trained && run->record.progress.finished &&
        find_trouble(&run->record, &trouble))
        note(&request->notes, "%s", buffer_text(&trouble));
    buffer_free(&trouble);
    bool saved = status == SCRAWL_OK || status == SCRAWL_DIVERGED ||
                 (status == SCRAWL_STOPPED && run->record.progress.step > 0);
    Status written = SCRAWL_OK;
    if (saved && run->folder.held && (run->trained || page_is_stale(&run->folder)))
        written =
            run_report_write(run, run->corpus, status == SCRAWL_DIVERGED ? outcome.message : NULL, error);
    run_close(run);
    if (written == SCRAWL_OK && status != SCRAWL_OK && error)
        *error = outcome;
    return written == SCRAWL_OK ? status : written;
}
