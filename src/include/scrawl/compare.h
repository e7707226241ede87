/* Whether a setting matters. A study trains every variant on the same seeds, each as an ordinary run in a
 * folder of its own, and says whether their validation losses differ by more than chance.
 *
 *   scrawl_compare_options options = {.size = sizeof options, .paths = paths, .path_count = 1};
 *   if (scrawl_compare(NULL, &options, &report, &error) == SCRAWL_OK)
 *       puts(report->summary);
 *   scrawl_free(report);
 */
#ifndef SCRAWL_COMPARE_H
#define SCRAWL_COMPARE_H

#include "team.h"
#include "train.h"

enum { SCRAWL_MAX_SEEDS = 100 };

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

/* Only the size and the text are needed. */
typedef struct {
    size_t size;              /* sizeof(scrawl_compare_options): later releases may add fields */
    const char *const *paths; /* each as for scrawl_run_add_text */
    /* Each is "SETTING=A,B,..." or "preset=A,B,...". Several give every combination, up to 32; none is
     * "pos=learned,sinusoidal". */
    const char *const *vary;
    int path_count, vary_count;
    int seeds; /* runs of each variant, on seeds from the setting `seed` up; 0 is 3 */
    /* NULL is the first free runs/<text's name>-N. Runs that the folder holds already are continued or only
     * read, so a study may go on after a stop, or get more seeds or values. */
    const char *folder;
    scrawl_team
        *team; /* shares the runs; rank 0 alone gets notes and files, and the others an empty report */
    scrawl_notes notes;
    scrawl_study_callback callback;
    void *context; /* of the callback */
} scrawl_compare_options;

/* Trains, and writes report.html, results.csv and chart.svg. `settings` (NULL: the preset small) hold for
 * every variant. Bad variants, text or folders are refused before anything is written. A variant that
 * diverges is a result, not a failure. SCRAWL_STOPPED leaves every run saved, and a report that has only the
 * folder; other failures leave no report. */
SCRAWL_API scrawl_status scrawl_compare(const scrawl_settings *settings,
                                        const scrawl_compare_options *options, scrawl_report **report,
                                        scrawl_error *error);

#endif
