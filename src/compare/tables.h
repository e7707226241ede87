/* A finished study as tables. */
#ifndef COMPARE_TABLES_H
#define COMPARE_TABLES_H

#include "compare/findings.h"
#include "report/table.h"

/* A row for each variant: mean loss, spread, the difference from the best, parameters and time. */
Table study_table_of_losses(const Study *study, const Findings *findings);

/* A row for each variant: its loss at each multiple of the training context. */
Table study_table_of_reach(const Study *study, const Findings *findings);

/* A row for each pair of variants that did not diverge. */
Table study_table_of_pairs(const Study *study, const Findings *findings);

/* A row for each run. Numbers read back exactly, and a missing one is an empty cell. */
void study_write_csv(Buffer *csv, const Study *study);

#endif
