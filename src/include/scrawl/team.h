/* Processes that share one job, numbered by rank from 0. NULL is a process that works alone, and every
 * function takes it. The program brings the means of talking, such as MPI; the library links none.
 *
 * A function called a meeting must be called by every rank, in the same order. A rank that fails alone
 * skips ahead to its scrawl_team_agree, which meets the others at their next check, and they fail too. */
#ifndef SCRAWL_TEAM_H
#define SCRAWL_TEAM_H

#include <stdbool.h>
#include <stddef.h>

#include "status.h"

typedef struct scrawl_team scrawl_team;

#define SCRAWL_LONGEST_SUM (1 << 20)

/* Every rank calls the same functions in the same order, from any thread but from one at a time. Each
 * must leave the same bits on every rank. None can fail: a transport that breaks ends the job. */
typedef struct {
    size_t size; /* sizeof(scrawl_transport) */
    int rank, ranks;
    int threads; /* that this rank can run without crowding the others on its machine; 0: every core */
    void *context;
    double (*largest)(void *context, double value);
    void (*sum)(void *context, double *values, int count); /* in place */
    void (*broadcast)(void *context, int from, void *bytes, size_t size);
    /* A sum in place, of at most SCRAWL_LONGEST_SUM floats, that goes on beside other work, one at a time.
     * continue_sum is called now and then, until it says that the sum is done. */
    void (*start_sum)(void *context, float *values, int count);
    bool (*continue_sum)(void *context);
} scrawl_transport;

/* A meeting, at which the ranks settle on the fewest threads among them. It copies `transport`. After a
 * failure the others wait for this rank, so end the job. */
SCRAWL_API scrawl_status scrawl_team_create(const scrawl_transport *transport, scrawl_team **team,
                                            scrawl_error *error);
SCRAWL_API void scrawl_team_free(scrawl_team *team);

SCRAWL_API int scrawl_team_rank(const scrawl_team *team);
SCRAWL_API int scrawl_team_size(const scrawl_team *team);

/* A meeting, which gives every rank the status and message of the lowest rank that failed. Call it after
 * anything that can fail on one rank. Once a team has failed, it stays so, and meets here no more. */
SCRAWL_API scrawl_status scrawl_team_agree(scrawl_team *team, scrawl_status status, scrawl_error *error);

/* A meeting. It fails if another rank has, or with "it has <fact>, but rank 0 has <its fact>; <remedy>" on
 * a rank whose fact differs from rank 0's within its first 399 bytes. */
SCRAWL_API scrawl_status scrawl_team_match(scrawl_team *team, const char *fact, const char *remedy,
                                           scrawl_error *error);

/* A meeting, which gives the largest of the ranks' values. It works in a team that has failed, too. */
SCRAWL_API double scrawl_team_largest(scrawl_team *team, double value);

#endif
