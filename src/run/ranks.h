/* All that a run does because it has several ranks. Every rank runs the same stages on the same weights and
 * losses. Only files, clocks, callers and failures differ between them, so they meet about those. A function
 * that returns a Status is a meeting that starts with a check (team/team.h), and may fail on one rank only.
 */
#ifndef RUN_RANKS_H
#define RUN_RANKS_H

#include "run/run.h"
#include "team/file.h"

#define SAME_COMMAND "start every rank with the same command and the same preset file"

/* Whether this process writes the run's folder: there is one, and it is rank 0. */
static inline bool ranks_writes(const RunRequest *request) {
    return request->save && team_leads(request->team);
}

/* Checks that all ranks make the same request, and tells them whether rank 0 has found a run to resume. */
Status ranks_begin(const RunRequest *request, bool *resuming, Error *error);

/* Fails if any rank has. Otherwise it raises `vote`, unless that is NULL, to the highest of the ranks'. */
Status ranks_agree(const RunRequest *request, Status status, int *vote, Error *error);

/* Sets the number of ranks that a run trains with. If it had another, it says so and returns true. */
bool ranks_recount(const RunRequest *request, int *ranks);

/* These also serve studies and benchmarks. */

Status together_match_settings(Team *team, const Settings *settings, Error *error);

/* Refuses standard input, which a launcher gives to rank 0 alone. No meeting. */
Status together_check_path(const Team *team, const char *path, Error *error);

/* The paths may differ, and the content may not. */
Status together_match_text(Team *team, const Corpus *corpus, Error *error);

/* The machine to train on, with precision auto resolved. It is one machine for all ranks, so that they update
 * their weights to the same bits: the kernels and precision that all of them have, and unless given, their
 * share of the cores. */
Status together_choose_machine(Team *team, const Settings *settings, const Notes *notes, Machine *machine,
                               Error *error);

#endif
