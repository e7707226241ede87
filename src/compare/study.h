/* A comparison: every variant trained on every seed, each as an ordinary run in a folder of its own.
 *
 *   study_list, study_plan, study_run_trial for each trial, and study_report (compare/report.h).
 *
 * Trials share nothing but the text, so any process may run any of them, in any order. Running one
 * that is finished only reads it back. */
#ifndef COMPARE_STUDY_H
#define COMPARE_STUDY_H

#include "compare/reach.h"
#include "compare/statistics.h"
#include "compare/variants.h"
#include "run/run.h"
#include "scrawl/compare.h"

#define STUDY_TABLE_NAME "results.csv"
#define STUDY_PAGE_NAME "report.html"
#define STUDY_CHART_NAME "chart.svg"

enum { MAX_SEEDS = SCRAWL_MAX_SEEDS, TRIAL_NAME_SIZE = 128 };

/* scrawl/compare.h gives the meaning of each part. */
typedef struct {
    Settings settings;
    const TextSource *texts;
    const char *const *vary;
    int text_count, vary_count, seeds;
    const char *folder;
    Notes notes;
    scrawl_study_callback callback;
    void *callback_context;
    scrawl_team *team; /* for compare/rounds.c alone */
} StudyRequest;

/* What a variant trains on. */
typedef struct {
    const Corpus *corpus;
    double loss_scale; /* turns its losses into the study's unit: not 1 for bytes beside characters */
    double work;       /* in one of its runs, to weigh progress by */
} Workload;

/* What a variant's first stored run was asked for. */
typedef struct {
    bool found;
    Settings requested;
} Recalled;

/* One variant on one seed. */
typedef struct {
    int variant;
    uint64_t seed;
    char name[TRIAL_NAME_SIZE]; /* of its folder, within the study's */
    int threads;                /* to train on, unless the settings say; or 0 */
    bool measured, complete;    /* `reach` is filled in; all of the following is */

    Run run;                   /* without its model, unless this is the first seed */
    double loss;               /* the last step's validation loss, in the study's unit; NaN if it has none */
    bool diverged;             /* the loss stopped being finite, or ran away */
    Reach reach[REACH_LEVELS]; /* of the kept weights, in the run's own unit */
} Trial;

/* One variant over all seeds, in the study's unit. */
typedef struct {
    int diverged;             /* on how many seeds. If on any, it has no mean and is compared with nothing. */
    double losses[MAX_SEEDS]; /* NaN where it diverged */
    Summary loss;
    double seconds, reach[REACH_LEVELS]; /* means */
} Outcomes;

typedef struct {
    StudyRequest request;

    Variants variants;
    Workload workloads[MAX_VARIANTS];
    Recalled recalled[MAX_VARIANTS];
    bool skip_metrics, first_split; /* as in TextOptions: a stored run was read so, and so all are */
    bool bytes;                     /* losses are in nats a byte, not a character */
    size_t reach_characters;        /* how many of the validation text's first characters `reach` scores */
    char *folder;                   /* on a rank other than 0, a temporary one during a round */

    Trial *trials; /* seed by seed, so that a machine that slows down slows every variant */
    int trial_count;
    Trial *turns[MAX_VARIANTS * MAX_SEEDS]; /* in a team: the trials to train, in order */
    int turn_count;

    const Trial *current;          /* that was begun last, or NULL */
    double work_done, work_in_all; /* by this process */
    Buffer said;                   /* the notes so far: every run would repeat them */

    /* The findings. The best is picked after seeing the losses, so the intervals allow for every pair, and
     * not only for those with the best. */
    Outcomes outcomes[MAX_VARIANTS];
    int best;             /* the variant of the lowest mean loss; -1 if all diverged */
    int comparisons;      /* the pairs of variants that did not diverge */
    Buffer verdict;       /* one sentence */
    Buffer remarks;       /* how the comparison was made, a line each */
    Buffer json, summary; /* what the study hands back; both are safe to show */

    Corpus corpora[MAX_VARIANTS]; /* one for each way of reading the text */
    Arena arena;
} Study;

/* Lists the variants and trials, and recalls what the folder holds of them. */
Status study_list(Study *study, Error *error);

/* Settles the settings and reads the text. It writes nothing, and refuses a variant that cannot run, losses
 * that cannot be compared, and a folder that holds other work. */
Status study_plan(Study *study, Error *error);

/* The part of the plan that reads the text, once for each way of reading it, and sets the study's unit and
 * each workload's corpus and scale. Refuses variants whose validation texts differ, or that have none. */
Status study_load_texts(Study *study, Error *error);

Status study_make_folder(Study *study, Error *error);

/* Trains, resumes or reads one trial, and measures it. Divergence is a result, not a failure. */
Status study_run_trial(Study *study, Trial *trial, Error *error);

/* Calls the callback between runs: SCRAWL_STOPPED if it asks for that. */
Status study_check_stop(Study *study, Error *error);

/* Frees the struct too. NULL is allowed. */
void study_free(Study *study);

/* The notes of the request, each given once and after the name of the run that it is about. */
Notes study_notes(Study *study);

/* `seed` counts from 0. */
static inline Trial *study_trial(const Study *study, int variant, int seed) {
    return &study->trials[seed * study->variants.count + variant];
}

static inline const char *study_unit(const Study *study) {
    return study->bytes ? "byte" : "character";
}

#endif
