/* What the ranks of a team settle before they train. Each function is a meeting that starts with a check
 * (team/team.h), and may fail on one rank alone. */
#ifndef RUN_RANKS_H
#define RUN_RANKS_H

#include "kernels/machine.h"
#include "settings/settings.h"
#include "team/team.h"
#include "tokens/corpus.h"

#define SAME_COMMAND "start every rank with the same command and the same preset file"

Status together_match_settings(Team *team, const Settings *settings, Error *error);

/* Refuses standard input, which a launcher gives to rank 0 alone. No meeting. */
Status together_check_paths(const Team *team, const char *const *paths, int path_count, Error *error);

/* The paths may differ, and the content may not. */
Status together_match_text(Team *team, const Corpus *corpus, Error *error);

/* The machine to train on, with precision auto resolved. It is one machine for all ranks, so that they update
 * their weights to the same bits: the kernels and precision that all of them have, and unless given, their
 * share of the cores. */
Status together_choose_machine(Team *team, const Settings *settings, const Notes *notes, Machine *machine,
                               Error *error);

#endif
