#include "run/record.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/shell.h"
#include "run/fine_tune.h"
#include "run/recipe.h"
#include "settings/presets.h"

char *record_copy_text(RunRecord *record, const char *text) {
    return arena_copy(&record->arena, text, strlen(text) + 1);
}

Status record_add_point(RunRecord *record, HistoryPoint point, Error *error) {
    History *history = &record->history;
    HistoryPoint *points = realloc(history->points, ((size_t)history->point_count + 1) * sizeof *points);
    if (!points)
        return FAIL_NO_MEMORY(error, "the run's history");
    history->points = points;
    points[history->point_count++] = point;
    return SCRAWL_OK;
}

Status record_add_sample(RunRecord *record, HistorySample sample, Error *error) {
    History *history = &record->history;
    HistorySample *samples = realloc(history->samples, ((size_t)history->sample_count + 1) * sizeof sample);
    if (!samples)
        return FAIL_NO_MEMORY(error, "the run's samples");
    history->samples = samples;
    samples[history->sample_count++] = sample;
    return SCRAWL_OK;
}

HistorySample record_latest_sample(const RunRecord *record) {
    const History *history = &record->history;
    if (record->kept_sample)
        return (HistorySample){(int)record->progress.best_step, record->kept_sample};
    return history->sample_count ? history->samples[history->sample_count - 1] : (HistorySample){0};
}

HistoryPoint *record_point(const RunRecord *record, int64_t step) {
    for (int i = record->history.point_count - 1; i >= 0 && record->history.points[i].step >= step; i--)
        if (record->history.points[i].step == step)
            return &record->history.points[i];
    return NULL;
}

Status record_set_text(RunRecord *record, const Corpus *corpus, Error *error) {
    char directory[PATH_MAX];
    record->directory = record_copy_text(record, getcwd(directory, sizeof directory) ? directory : ".");
    record->inputs =
        arena_copy(&record->arena, corpus->inputs, (size_t)corpus->input_count * sizeof(TextInput));
    record->input_count = corpus->input_count;
    record->text_checksum = corpus->checksum;
    bool copied = record->directory && record->inputs;
    for (int i = 0; copied && i < record->input_count; i++)
        copied = (record->inputs[i].path = record_copy_text(record, corpus->inputs[i].path)) != NULL;
    return copied ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the names of the texts");
}

void record_write_command(const RunRecord *record, bool pretrained, Buffer *command) {
    Settings settings = record->settings;
    int texts = record_text_count(record);
    if (texts < record->input_count) /* it may have moved since the run began */
        snprintf(settings.val, sizeof settings.val, "%s", record->inputs[texts].path);
    if (record->ranks > 1)
        buffer_printf(command, "mpirun -n %d ", record->ranks);
    buffer_puts(command, "scrawl train");
    for (int i = 0; i < texts; i++)
        shell_path(command, record->inputs[i].path);
    if (settings_has_documents(&settings))
        recipe_pin(&settings, "isolate");
    if (!record->init) {
        presets_write_flags(&settings, command);
        return;
    }
    fine_tune_write_flags(&settings, &record->requested, pretrained, command);
    shell_word(command, "--init");
    shell_path(command, record->init);
}

double record_blind_guess(const RunRecord *record) {
    return log((double)record->progress.vocabulary_size) / record_characters_a_token(record);
}

bool record_ran_away(const RunRecord *record) {
    double guess = record_blind_guess(record), highest = record->progress.train_loss;
    for (int i = 0; i < record->history.point_count; i++)
        highest = fmax(highest, record->history.points[i].train_loss);
    return highest > 1.5 * guess + 1 && record->progress.train_loss > 0.99 * guess;
}

void record_free(RunRecord *record) {
    free(record->history.points);
    free(record->history.samples);
    arena_free(&record->arena);
}
