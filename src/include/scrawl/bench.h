/* The speed of a training step on random characters, beside the peak of the same cores. */
#ifndef SCRAWL_BENCH_H
#define SCRAWL_BENCH_H

#include <stdint.h>

#include "settings.h"
#include "team.h"

typedef struct {
    const char *name;                         /* an op, or a part of the step such as "optimizer" */
    double forward_seconds, backward_seconds; /* in one step; a part that is no op has only the first */
} scrawl_bench_part;

/* The library makes it, and may add fields at the end. */
typedef struct {
    int steps;           /* timed */
    double step_seconds; /* their median */
    double tokens;       /* in a step */
    double flops;        /* in a step's forward and backward products, without masked or repeated work */
    double peak_flops;   /* a second, from multiply-adds in registers on every thread */
    int64_t parameters;
    const char *kernels, *precision;
    int threads; /* of each rank */
    int part_count;
    scrawl_bench_part parts[32]; /* slowest first */
} scrawl_bench;

/* Times `steps` steps if that setting is given, else steps for `time` or two seconds. `team` and `notes` may
 * be NULL. Errors: SCRAWL_BAD_USAGE for settings that make no sense together, SCRAWL_NO_MEMORY. */
SCRAWL_API scrawl_status scrawl_bench_run(const scrawl_settings *settings, scrawl_team *team,
                                          const scrawl_notes *notes, scrawl_bench **bench,
                                          scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_bench_free(scrawl_bench *bench);

#endif
