#include "run/history.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Status history_add_point(History *history, HistoryPoint point, Error *error) {
    HistoryPoint *points = realloc(history->points, ((size_t)history->point_count + 1) * sizeof *points);
    if (!points)
        return FAIL_NO_MEMORY(error, "the run's history");
    history->points = points;
    points[history->point_count++] = point;
    return SCRAWL_OK;
}

Status history_add_sample(History *history, int step, const char *text, Error *error) {
    HistorySample *samples = realloc(history->samples, ((size_t)history->sample_count + 1) * sizeof *samples);
    if (samples)
        history->samples = samples;
    char *copy = samples ? strdup(text) : NULL;
    if (!copy)
        return FAIL_NO_MEMORY(error, "the run's samples");
    samples[history->sample_count++] = (HistorySample){step, copy};
    return SCRAWL_OK;
}

HistoryPoint *history_find(const History *history, int step) {
    for (int i = history->point_count - 1; i >= 0; i--)
        if (history->points[i].step == step)
            return &history->points[i];
    return NULL;
}

/* A NaN is left out. */
static bool add_loss(json_t *line, const char *key, double loss) {
    return isnan(loss) || json_object_set_new(line, key, json_real(loss)) == 0;
}

static void write_line(const HistoryPoint *point, double tokens_per_step, Buffer *lines) {
    json_t *line = json_pack("{si sI sf sf sf}", "step", point->step, "tokens",
                             (json_int_t)(point->step * tokens_per_step), "train_loss", point->train_loss,
                             "lr", point->rate, "grad_norm", point->gradient_norm);
    char text[400];
    size_t size = 0;
    if (line && add_loss(line, "val_loss", point->val_loss) &&
        add_loss(line, "val_subset_loss", point->subset_loss))
        size = json_dumpb(line, text, sizeof text, 0);
    json_decref(line);
    lines->failed |= size == 0 || size > sizeof text;
    buffer_append(lines, text, size);
    buffer_puts(lines, "\n");
}

void history_write_metrics(const History *history, int first, int end, double tokens_per_step,
                           Buffer *lines) {
    for (int i = first; i < end; i++)
        write_line(&history->points[i], tokens_per_step, lines);
}

static bool read_line(const char *line, size_t size, HistoryPoint *point) {
    *point = (HistoryPoint){.val_loss = NAN, .subset_loss = NAN};
    json_t *object = json_loadb(line, size, 0, NULL);
    bool read = json_unpack(object, "{si sF sF sF s?F s?F}", "step", &point->step, "train_loss",
                            &point->train_loss, "lr", &point->rate, "grad_norm", &point->gradient_norm,
                            "val_loss", &point->val_loss, "val_subset_loss", &point->subset_loss) == 0;
    json_decref(object);
    return read;
}

Status history_read_earlier(History *history, const char *lines, Error *error) {
    if (history->point_count < STORED_POINTS)
        return SCRAWL_OK;
    History stored = *history;
    history->points = NULL;
    history->point_count = 0;
    Status status = SCRAWL_OK;
    HistoryPoint point;
    int previous = 0;
    for (const char *end; status == SCRAWL_OK && (end = strchr(lines, '\n')); lines = end + 1)
        if (read_line(lines, (size_t)(end - lines), &point) && point.step > previous &&
            point.step < stored.points[0].step) {
            status = history_add_point(history, point, error);
            previous = point.step;
        }
    for (int i = 0; status == SCRAWL_OK && i < stored.point_count; i++)
        status = history_add_point(history, stored.points[i], error);
    free(stored.points);
    return status;
}

void history_free(History *history) {
    for (int i = 0; i < history->sample_count; i++)
        free(history->samples[i].text);
    free(history->samples);
    free(history->points);
    *history = (History){0};
}
