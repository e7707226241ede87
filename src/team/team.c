#include "team/team.h"

#include <stdio.h>
#include <string.h>

TeamSlice team_slice(const Team *team, size_t items) {
    size_t rank = (size_t)team_rank(team), size = (size_t)team_size(team);
    size_t first = items * rank / size;
    return (TeamSlice){first, items * (rank + 1) / size - first};
}

void team_sum(Team *team, double *values, int count) {
    if (team_size(team) > 1)
        team->transport.sum(team->transport.context, values, count);
}

double team_largest(Team *team, double value) {
    return team_size(team) > 1 ? team->transport.largest(team->transport.context, value) : value;
}

bool team_any(Team *team, bool condition) {
    return team_largest(team, condition) > 0;
}

void team_broadcast(Team *team, int from, void *bytes, size_t size) {
    if (team_size(team) > 1)
        team->transport.broadcast(team->transport.context, from, bytes, size);
}

static void find_failure(Team *team, Status status, const Error *error) {
    int lowest = team->size - (int)team_largest(team, status == SCRAWL_OK ? 0 : team->size - team->rank);
    if (lowest == team->size)
        return;
    if (lowest == team->rank) {
        const char *message = error ? error->message : "";
        if (lowest > 0 && message[0])
            error_set(&team->failure, status, "rank %d: %s", lowest, message);
        else
            error_set(&team->failure, status, "%s", message);
    }
    team_broadcast(team, lowest, &team->failure, sizeof team->failure);
}

Status team_agree(Team *team, Status status, Error *error) {
    if (team_size(team) == 1)
        return status;
    if (team->failure.status == SCRAWL_OK)
        find_failure(team, status, error);
    else if (status != SCRAWL_OK)
        return status;
    if (team->failure.status != SCRAWL_OK && error)
        *error = team->failure;
    return team->failure.status;
}

Status team_match(Team *team, const char *fact, const char *remedy, Error *error) {
    TRY(team_check(team, error));
    char leaders[400];
    snprintf(leaders, sizeof leaders, "%s", fact);
    team_broadcast(team, 0, leaders, sizeof leaders);
    if (strncmp(fact, leaders, sizeof leaders - 1) == 0)
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_BAD_INPUT, "it has %.400s, but rank 0 has %s; %s", fact, leaders, remedy);
}
