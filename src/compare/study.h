/* A comparison: every variant trained on every seed, each as an ordinary run in a folder of its own.
 *
 *   study_plan, then study_run_trial for each trial, then findings_draw (compare/findings.h).
 *
 * Trials share nothing but the text, so any process may run any of them, in any order. Running one
 * that is finished only reads it back. */
#ifndef COMPARE_STUDY_H
#define COMPARE_STUDY_H

#include "compare/reach.h"
#include "compare/variants.h"
#include "run/run.h"

#define STUDY_TABLE_NAME "results.csv"
#define STUDY_PAGE_NAME "report.html"
#define STUDY_CHART_NAME "chart.svg"

enum { MAX_SEEDS = 100 };

typedef struct {
    Settings settings;       /* of all variants; its seed is the first */
    const char *const *vary; /* see variants_expand */
    int vary_count;
    int seeds;                /* 1 to MAX_SEEDS */
    const char *const *paths; /* of the text */
    int path_count;
    const char *folder; /* or NULL: the first free runs/<text's name>-N */
    Notes notes;
    Team *team; /* or NULL; see compare/rounds.h */
} StudyRequest;

/* What a variant trains on. */
typedef struct {
    const Corpus *corpus;
    double loss_scale; /* turns its losses into the study's unit: not 1 for bytes beside characters */
    double work;       /* in one of its runs, to weigh progress by */
} Workload;

/* One variant on one seed. */
typedef struct {
    int variant;
    uint64_t seed;
    const char *name;        /* of its folder, within the study's */
    int turn;                /* in a team: its place, from 1, among the runs to train; else 0 or less */
    bool measured, complete; /* `reach` is filled in; all of the following is */

    Run run;                   /* without its model, unless this is the first seed */
    double loss;               /* the last step's validation loss, in the study's unit; NaN if it has none */
    bool diverged;             /* the loss stopped being finite, or ran away */
    Reach reach[REACH_LEVELS]; /* of the kept weights, in the run's own unit */
} Trial;

typedef struct {
    StudyRequest request;
    Variants variants;
    Workload workloads[MAX_VARIANTS];
    bool bytes;              /* losses are in nats a byte, not a character */
    size_t reach_characters; /* how many of the validation text's first characters `reach` scores */
    char *folder;            /* on a rank other than 0, a temporary one during a round */

    Trial *trials; /* seed by seed, so that a machine that slows down slows every variant */
    int trial_count;

    Corpus corpora[MAX_VARIANTS]; /* one for each way of reading the text */
    Arena arena;
} Study;

/* Reads the text, lists the trials and makes the folder. Before it writes anything, it refuses a variant
 * that cannot run, losses that cannot be compared, and a folder that holds other work. `study` is zeroed,
 * does not move, and is to be freed whatever the status. The request's strings must outlive it. */
Status study_plan(const StudyRequest *request, Study *study, Error *error);

/* Trains, resumes or reads one trial, and measures it. Divergence is a result, not a failure. */
Status study_run_trial(Study *study, Trial *trial, scrawl_progress_callback callback, void *context,
                       Error *error);

void study_free(Study *study);

/* `seed` counts from 0. */
static inline Trial *study_trial(const Study *study, int variant, int seed) {
    return &study->trials[seed * study->variants.count + variant];
}

static inline const char *study_unit(const Study *study) {
    return study->bytes ? "byte" : "character";
}

#endif
