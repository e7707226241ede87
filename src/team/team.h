/* The library's side of scrawl/team.h, which says what a meeting is. Every function takes NULL.
 *
 * From team_agree on, the functions are meetings. A rank that fails alone cannot go to the next one, and
 * returns its error as usual, up to a team_agree at the top. Hence the one rule: after anything that can
 * fail on one rank, the next meeting is team_agree. */
#ifndef TEAM_TEAM_H
#define TEAM_TEAM_H

#include "base/status.h"
#include "scrawl/team.h"

typedef scrawl_team Team;

struct scrawl_team {
    scrawl_transport transport;
    int rank, size;
    int threads;   /* that every rank can run without crowding the others on its machine */
    Error failure; /* the first that the ranks agreed on */
};

static inline int team_rank(const Team *team) {
    return team ? team->rank : 0;
}

static inline int team_size(const Team *team) {
    return team ? team->size : 1;
}

/* Rank 0 alone prints, and reads and writes the run's folder. */
static inline bool team_leads(const Team *team) {
    return team_rank(team) == 0;
}

typedef struct {
    size_t first, count;
} TeamSlice;

/* This rank's part of `items`, which may be empty. Parts differ by one at most, and none is smaller than
 * that of rank 0, which has other work. */
TeamSlice team_slice(const Team *team, size_t items);

/* Gives every rank the status and message of the lowest rank that failed. From then on the team meets here
 * no more: the call passes a failure through, and turns a success into that first failure. */
Status team_agree(Team *team, Status status, Error *error);

/* Fails if another rank has. */
static inline Status team_check(Team *team, Error *error) {
    return team_agree(team, SCRAWL_OK, error);
}

/* Checks, and then fails on a rank whose `fact`, such as "`lr=0.01`", is not rank 0's. */
Status team_match(Team *team, const char *fact, const char *remedy, Error *error);

void team_sum(Team *team, double *values, int count);
double team_largest(Team *team, double value);
bool team_any(Team *team, bool condition);
void team_broadcast(Team *team, int from, void *bytes, size_t size);

#endif
