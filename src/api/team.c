#include "team/team.h"

#include <stdlib.h>

#include "api/require.h"
#include "kernels/parallel.h"

Status scrawl_team_create(const scrawl_transport *transport, Team **team, Error *error) {
    REQUIRE(error, team);
    *team = NULL;
    REQUIRE(error, transport);
    if (transport->size != sizeof *transport || !transport->largest || !transport->sum ||
        !transport->broadcast || !transport->start_sum || !transport->continue_sum)
        return FAIL(error, SCRAWL_BAD_USAGE, "a transport needs all five functions, and a size of %zu",
                    sizeof *transport);
    if (transport->rank < 0 || transport->rank >= transport->ranks)
        return FAIL(error, SCRAWL_BAD_USAGE, "there is no rank %d among %d; number them from 0",
                    transport->rank, transport->ranks);
    if (!(*team = malloc(sizeof **team)))
        return FAIL_NO_MEMORY(error, "a team");
    **team = (Team){.transport = *transport, .rank = transport->rank, .size = transport->ranks};
    /* A step waits for its slowest rank, so more threads on the others would gain nothing. */
    int threads = transport->threads > 0 ? transport->threads : parallel_default_threads();
    (*team)->threads = -(int)team_largest(*team, -threads);
    return SCRAWL_OK;
}

void scrawl_team_free(Team *team) {
    free(team);
}

int scrawl_team_rank(const Team *team) {
    return team_rank(team);
}

int scrawl_team_size(const Team *team) {
    return team_size(team);
}

Status scrawl_team_agree(Team *team, Status status, Error *error) {
    return team_agree(team, status, error);
}

Status scrawl_team_match(Team *team, const char *fact, const char *remedy, Error *error) {
    REQUIRE(error, fact, remedy);
    return team_match(team, fact, remedy, error);
}

double scrawl_team_largest(Team *team, double value) {
    return team_largest(team, value);
}
