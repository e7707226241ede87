/* A study on several ranks. In each round every rank trains one whole run. Only rank 0 needs the study's
 * folder: another rank trains in a temporary one, and sends its run's files back when the round ends.
 * Each function is a meeting that starts with a check (team/team.h). */
#ifndef COMPARE_ROUNDS_H
#define COMPARE_ROUNDS_H

#include "compare/study.h"

/* Checks that all ranks planned the same study, and gives a turn to each trial that is not finished. */
Status rounds_plan(Study *study, int *rounds, Error *error);

/* The trial of a rank in a round, or NULL. No meeting. */
Trial *rounds_trial(const Study *study, int round, int rank);

/* Runs that stop or fail are brought back too, as far as they were saved. Afterwards study_run_trial, on
 * rank 0, has only to read the others' runs. */
Status rounds_run(Study *study, int round, scrawl_progress_callback callback, void *context, Error *error);

#endif
