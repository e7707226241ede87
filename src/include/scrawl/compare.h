/* Whether a setting matters. A study trains every variant on the same seeds, each as an ordinary run in a
 * folder of its own, and says whether their validation losses differ by more than chance.
 *
 *   scrawl_study *study;
 *   scrawl_study_new(NULL, NULL, &study, &error);
 *   scrawl_study_add_text(study, "book.txt", &error);
 *   scrawl_study_vary(study, "heads=1,2,4", &error);
 *   scrawl_study_run(study, NULL, NULL, &error);
 *   puts(scrawl_study_summary(study));
 *   scrawl_study_free(study);
 */
#ifndef SCRAWL_COMPARE_H
#define SCRAWL_COMPARE_H

#include "team.h"
#include "train.h"

typedef struct scrawl_study scrawl_study;

/* The library owns it, and may add fields at the end. */
typedef struct {
    double share;                    /* of the work that is done, from 0 to 1 */
    int64_t run, runs;               /* which run this is, from 1, and of how many */
    const char *name;                /* of its folder, within the study's */
    const scrawl_progress *training; /* of that run; NULL between runs, when `run` is 0 and `name` NULL */
} scrawl_study_progress;

/* Called once the study is planned, between runs, and as often as a run's callback during them. Return 0 to
 * go on, anything else to save and stop. */
typedef int (*scrawl_study_callback)(void *context, const scrawl_study_progress *progress);

/* Copies `settings` (NULL: the preset quick), which hold for every variant, and `notes` (NULL: none). */
SCRAWL_API scrawl_status scrawl_study_new(const scrawl_settings *settings, const scrawl_notes *notes,
                                          scrawl_study **study, scrawl_error *error);

SCRAWL_API void scrawl_study_free(scrawl_study *study);

/* As scrawl_run_add_text. */
SCRAWL_API scrawl_status scrawl_study_add_text(scrawl_study *study, const char *path, scrawl_error *error);

/* Takes "SETTING=A,B,..." or "preset=A,B,...". Several calls give every combination, up to 32; without any,
 * it is "pos=learned,sinusoidal". */
SCRAWL_API scrawl_status scrawl_study_vary(scrawl_study *study, const char *values, scrawl_error *error);

/* Runs of each variant, on seeds from the setting `seed` up: 1 to SCRAWL_MAX_SEEDS, and at first 3. */
enum { SCRAWL_MAX_SEEDS = 100 };
SCRAWL_API scrawl_status scrawl_study_set_seeds(scrawl_study *study, int seeds, scrawl_error *error);

/* NULL, as at first, is the first free runs/<text's name>-N. Runs that the folder holds already are continued
 * or only read, so a study may go on after a stop, or get more seeds or values. */
SCRAWL_API scrawl_status scrawl_study_set_folder(scrawl_study *study, const char *folder,
                                                 scrawl_error *error);

/* Shares the runs among ranks that all make the same calls. Rank 0 alone gets notes, files and results. */
SCRAWL_API scrawl_status scrawl_study_set_team(scrawl_study *study, scrawl_team *team, scrawl_error *error);

/* Trains, and writes report.html, results.csv and chart.svg, once for each study. `callback` may be NULL.
 * A variant that diverges is a result, not a failure, and SCRAWL_STOPPED leaves every run saved. Bad
 * variants, text or folders are refused before anything is written. */
SCRAWL_API scrawl_status scrawl_study_run(scrawl_study *study, scrawl_study_callback callback, void *context,
                                          scrawl_error *error);

/* These belong to the study. The folder is NULL until the callback is first called. The others are the result
 * as `scrawl compare` prints it, with --json and without, and NULL until there is one. */
SCRAWL_API const char *scrawl_study_folder(const scrawl_study *study);
SCRAWL_API const char *scrawl_study_json(const scrawl_study *study);
SCRAWL_API const char *scrawl_study_summary(const scrawl_study *study);

#endif
