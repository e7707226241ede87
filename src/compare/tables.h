/* A finished study as tables: for people (report/table.h), and as CSV and JSON. */
#ifndef COMPARE_TABLES_H
#define COMPARE_TABLES_H

#include "base/json.h"
#include "compare/findings.h"

/* A row for each variant: mean loss, spread, the difference from the best, parameters and time. */
Buffer study_table_of_losses(const Study *study, const Findings *findings);

/* A row for each variant: its loss at each multiple of the training context. */
Buffer study_table_of_reach(const Study *study, const Findings *findings);

/* A row for each pair of variants that did not diverge. */
Buffer study_table_of_pairs(const Study *study, const Findings *findings);

/* A row for each run. Numbers read back exactly, and a missing one is an empty cell. */
void study_write_csv(Buffer *csv, const Study *study);

json_t *study_json(const Study *study, const Findings *findings);

#endif
