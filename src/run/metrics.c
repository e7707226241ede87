/* metrics.jsonl: a line of JSON for each point of the history. */
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/stages.h"

/* A NaN is left out. */
static bool add_loss(json_t *line, const char *key, double loss) {
    return isnan(loss) || json_object_set_new(line, key, json_real(loss)) == 0;
}

Buffer metrics_lines(const RunRecord *record, int first) {
    Buffer lines = {0};
    for (int i = first; i < record->history.point_count - record->validation_due; i++) {
        const HistoryPoint *point = &record->history.points[i];
        json_t *line =
            json_pack("{si sI sf sf sf}", "step", point->step, "tokens",
                      (json_int_t)(point->step * settings_step_tokens(&record->settings)), "train_loss",
                      point->train_loss, "lr", point->rate, "grad_norm", point->gradient_norm);
        char text[400];
        bool pieces = record->settings.tokenizer == TOKENIZER_BPE;
        double per_token = pieces ? point->train_loss * record_characters_a_token(record) : NAN;
        bool whole = line && add_loss(line, "train_loss_per_token", per_token) &&
                     add_loss(line, "val_loss", point->val_loss) &&
                     add_loss(line, "val_subset_loss", point->subset_loss);
        size_t size = whole ? json_dumpb(line, text, sizeof text, 0) : 0;
        json_decref(line);
        lines.failed |= size == 0 || size > sizeof text;
        buffer_append(&lines, text, size);
        buffer_puts(&lines, "\n");
    }
    return lines;
}

/* Adds the whole line or nothing, and returns 0 or an errno. It is not synced: the state holds the latest
 * lines, and a resume writes this file anew. */
static int append(Place place, const Buffer *line) {
    int descriptor = openat(place.folder, place.name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    off_t whole = lseek(descriptor, 0, SEEK_END);
    ssize_t written = write(descriptor, line->data, line->size);
    int number = written < 0 ? errno : (size_t)written < line->size ? ENOSPC : 0;
    if (number && ftruncate(descriptor, whole) != 0)
        number = errno;
    close(descriptor);
    return number;
}

/* A folder that has been removed is no failure: the next save makes another, with all the lines. */
Status metrics_append(const Run *run, Error *error) {
    Place place = run_folder_place(&run->folder, RUN_METRICS);
    Buffer line = metrics_lines(&run->record, run->record.history.point_count - 1);
    Status status = line.failed ? FAIL_NO_MEMORY(error, "the metrics") : SCRAWL_OK;
    int number = line.failed ? 0 : append(place, &line);
    buffer_free(&line);
    return number && !run_folder_is_lost(&run->folder) ? file_failure("write", place.path, number, error)
                                                       : status;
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

Status metrics_read_earlier(Run *run, Error *error) {
    History *history = &run->record.history;
    if (history->point_count < STORED_POINTS)
        return SCRAWL_OK;
    Buffer lines, points = {0};
    points.failed =
        file_read(run_folder_place(&run->folder, RUN_METRICS), SIZE_MAX, &lines, NULL) == SCRAWL_NO_MEMORY;
    HistoryPoint point;
    int previous = 0;
    for (const char *line = buffer_text(&lines), *end; (end = strchr(line, '\n')); line = end + 1)
        if (read_line(line, (size_t)(end - line), &point) && point.step > previous &&
            point.step < history->points[0].step) {
            buffer_append(&points, &point, sizeof point);
            previous = point.step;
        }
    buffer_append(&points, history->points, (size_t)history->point_count * sizeof point);
    buffer_free(&lines);
    free(history->points);
    history->points = (HistoryPoint *)(void *)points.data;
    history->point_count = (int)(points.size / sizeof point);
    return points.failed ? FAIL_NO_MEMORY(error, "the metrics") : SCRAWL_OK;
}
