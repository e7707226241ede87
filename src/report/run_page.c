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

static const char STYLE[] =
    ".settings{columns:210px;column-gap:32px;margin:0;font-size:.92em}\n"
    ".settings div{display:flex;justify-content:space-between;gap:12px;padding:3px 0;break-inside:avoid;"
    "border-bottom:1px solid var(--rule)}\n"
    ".settings dt{color:var(--muted)}.settings dd{margin:0;overflow-wrap:anywhere}\n";

static const char *unit(const RunRecord *record) {
    return record->settings.tokenizer == TOKENIZER_BYTE ? "byte" : "character";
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
    if (record->settings.dropout < 0.35)
        buffer_printf(advice, " `dropout=%.2g`,", fmax(record->settings.dropout + 0.1, 0.2));
    buffer_printf(advice, " `steps=%d`, or a smaller `width` or fewer `layers`.",
                  best->step < last->step ? best->step : divide_up(last->step, 2));
    return true;
}

/* Appends what is wrong with a run that has not diverged, if anything is. */
static bool find_trouble(const RunRecord *record, Buffer *trouble) {
    if (!record_ran_away(record))
        return run_report_overfitting(record, trouble);
    buffer_printf(
        trouble,
        "The loss ran away: it is %.3g, and guessing would give %.3g. Train again with a lower `lr`.",
        record->progress.train_loss, log((double)record->progress.vocabulary_size));
    return true;
}

/* The page --------------------------------------------------------------------------------------- */

/* NaN where there is nothing to measure. */
typedef struct {
    double ngram_loss, copied;
    int ngram_context; /* that gave the loss */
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
    yardsticks->ngram_loss = losses[yardsticks->ngram_context];
    ngrams_free(ngrams);
    return SCRAWL_OK;
}

static Status measure(const Run *run, const Corpus *corpus, Yardsticks *yardsticks, Error *error) {
    const RunRecord *record = &run->record;
    *yardsticks = (Yardsticks){.ngram_loss = NAN, .copied = NAN};
    if (isfinite(record->progress.best_val_loss))
        TRY(measure_counting(run, corpus, yardsticks, error));
    if (record->history.sample_count == 0)
        return SCRAWL_OK;
    const char *sample = record->history.samples[record->history.sample_count - 1].text;
    return copied_share(corpus, record->settings.lines, sample, strlen(sample), &yardsticks->copied, error);
}

static void write_meaning(Buffer *page, const RunRecord *record, Yardsticks yardsticks) {
    double loss = record->progress.best_val_loss, ngram = yardsticks.ngram_loss;
    if (!isfinite(loss)) {
        page_element(page, "p class=\"lead\"",
                     "This run has no validation loss, so nothing here shows how the model does on text it "
                     "has not seen.");
        return;
    }
    page_printf(
        page, "p class=\"lead\"",
        "On text it has not seen, the model's loss is %.3f nats a %s (%.2f bits). That is %s the "
        "%.3f of the best n-gram model, which only counts what follows each %d %ss. A blind guess gets "
        "%.3f.",
        loss, unit(record), loss / M_LN2, loss < ngram ? "better than" : "no better than", ngram,
        yardsticks.ngram_context, unit(record), log((double)record->progress.vocabulary_size));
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

static void write_facts(Buffer *page, const scrawl_progress *progress, Yardsticks yardsticks) {
    buffer_puts(page, "<dl class=\"facts\">\n");
    write_loss_fact(page, "Best validation loss", progress->best_val_loss);
    write_loss_fact(page, "Last validation loss", progress->val_loss);
    write_loss_fact(page, "Training loss", progress->train_loss);
    write_loss_fact(page, "N-gram loss", yardsticks.ngram_loss);
    if (isfinite(yardsticks.copied))
        page_fact(page, "Copied", "%.0f%%", 100 * yardsticks.copied);
    page_fact(page, "Parameters", "%" PRId64, progress->parameters);
    page_fact(page, "Steps", "%" PRId64, progress->step);
    page_fact(page, "Time", "%.1f s", progress->seconds);
    buffer_puts(page, "</dl>\n");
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
                     "text; a finished run's figures above are of all of it."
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

static void write_samples(Buffer *page, const RunRecord *record, double copied) {
    const History *history = &record->history;
    if (history->sample_count == 0)
        return;
    page_element(page, "h2", "Samples as training went on");
    if (record->settings.lines)
        page_printf(page, "p", "%.0f%% of the last sample's lines are copied word for word from the text.",
                    100 * copied);
    else
        page_printf(page, "p",
                    "%.0f%% of the last sample is copied word for word from the text, counting runs of %d "
                    "%ss or more.",
                    100 * copied, COPIED_MIN_RUN, unit(record));
    buffer_puts(page, "<div class=\"grid\">\n");
    for (int i = 0; i < history->sample_count; i++) {
        buffer_puts(page, "<figure>");
        page_printf(page, "h3", "Step %d", history->samples[i].step);
        page_element(page, "pre dir=\"auto\"", history->samples[i].text);
        buffer_puts(page, "</figure>\n");
    }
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
    write_facts(&page, &record->progress, yardsticks);
    write_curves(&page, record, yardsticks.ngram_loss);
    write_samples(&page, record, yardsticks.copied);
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
