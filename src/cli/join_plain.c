#include "cli/launcher.h"

Status join_team(char **argv, scrawl_team **team, Error *error) {
    (void)argv;
    *team = NULL;
    Launched launched = launcher_find();
    if (launched.ranks <= 1)
        return SCRAWL_OK;
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "this build lacks MPI, so its %d ranks would each do the same work; build it with `make MPI=1`, "
        "or unset %s if the processes are meant to work apart",
        launched.ranks, launched.variable);
}

void leave_team(scrawl_team *team) {
    (void)team;
}
