/* The speed of a training step on random characters, beside the peak of the same cores. */
#ifndef STEP_BENCH_H
#define STEP_BENCH_H

#include "model/model.h"

enum { BENCH_VOCABULARY = 65, BENCH_MAX_PARTS = 32 };

typedef struct {
    const char *name;                         /* an op, or a part of the step such as "optimizer" */
    double forward_seconds, backward_seconds; /* in one step; a part that is no op has only the first */
} BenchPart;

typedef struct {
    int steps;           /* timed */
    double step_seconds; /* their median */
    double tokens;       /* in a step */
    double flops;        /* in a step's forward and backward products, without masked or repeated work */
    double peak_flops;   /* a second, from multiply-adds in registers on every thread */
    size_t parameters;
    int part_count;
    BenchPart parts[BENCH_MAX_PARTS]; /* slowest first */
} Bench;

/* Times `steps` steps, or if that is 0, as many as take `seconds` and at least three. Leaves out the peak. */
Status bench_steps(const Settings *settings, int vocabulary_size, const Machine *machine, int steps,
                   double seconds, Bench *bench, Error *error);

/* Times settings->steps steps if the user gave that, else steps for settings->time or two seconds,
 * and then the peak. */
Status bench_run(const Settings *settings, const Machine *machine, Bench *bench, Error *error);

#endif
