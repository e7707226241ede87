/* report.html of one run: its curves, samples and settings, and what its loss means. */
#ifndef TRAIN_RUN_REPORT_H
#define TRAIN_RUN_REPORT_H

#include "train/run.h"

/* Writes the page of a finished, stopped or diverged run. The share of copied text is that of the
 * history's last sample. */
Status run_report_write(const Run *run, const Corpus *corpus, const char *path, Error *error);

/* If the run overfits, appends a few sentences that say so and what to change, and returns true. */
bool run_report_overfitting(const RunRecord *record, Buffer *advice);

#endif
