/* What happened during a run. A zeroed History is empty and ready. */
#ifndef RUN_HISTORY_H
#define RUN_HISTORY_H

#include "base/buffer.h"

/* One line of metrics.jsonl. There are about a hundred, and one for each validation. */
typedef struct {
    int step;             /* steps done */
    double train_loss;    /* mean since the point before */
    double rate;          /* the learning rate of this step: its share of `lr` */
    double gradient_norm; /* of this step, before clipping */
    double val_loss;      /* of the whole validation text, or NaN */
    double subset_loss;   /* of its fixed subset, or NaN. A run with a subset has val_loss only at its last
                           * and its best step, so draw the curve from this. */
} HistoryPoint;

typedef struct {
    int step;
    char *text; /* a byte model's may be invalid UTF-8 */
} HistorySample;

typedef struct {
    HistoryPoint *points; /* by rising step */
    int point_count;
    HistorySample *samples; /* likewise */
    int sample_count;
} History;

Status history_add_point(History *history, HistoryPoint point, Error *error);

/* Copies `text`. */
Status history_add_sample(History *history, int step, const char *text, Error *error);

/* The point of a step, or NULL. */
HistoryPoint *history_find(const History *history, int step);

/* Appends the lines of metrics.jsonl for the points from `first` up to `end`. */
void history_write_metrics(const History *history, int first, int end, double tokens_per_step, Buffer *lines);

/* A state holds no more than these latest points, so that a save does not grow with the length of the run. */
enum { STORED_POINTS = 256 };

/* If there may be points before the history's first, takes them from the lines of metrics.jsonl. */
Status history_read_earlier(History *history, const char *lines, Error *error);

void history_free(History *history);

#endif
