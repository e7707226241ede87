/* A team over MPI. A failed MPI call ends the whole job, which is MPI's default, so none is checked. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "cli/join.h"
#include "cli/launcher.h"

typedef struct {
    Team team; /* first, so that a pointer to it is one to the whole */

    /* The sum under way. Rank r adds up part r of the values. */
    float *values;
    float *received;                        /* [size, own part] */
    int *counts, *starts;                   /* [size]: of the parts in `values` */
    int *received_counts, *received_starts; /* [size] */
    bool gathering;
    MPI_Request request;
} MpiTeam;

static void broadcast(Team *team, int from, void *bytes, size_t size) {
    (void)team;
    const size_t most = (size_t)1 << 30; /* MPI counts in ints */
    for (size_t at = 0; at < size; at += most)
        MPI_Bcast((char *)bytes + at, (int)MIN(most, size - at), MPI_BYTE, from, MPI_COMM_WORLD);
}

/* MPI_Allreduce may round a sum differently on each rank. */
static void combine(Team *team, TeamOperation operation, double *values, int count) {
    if (operation == TEAM_LARGEST) {
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        return;
    }
    MPI_Reduce(team_leads(team) ? MPI_IN_PLACE : values, values, count, MPI_DOUBLE, MPI_SUM, 0,
               MPI_COMM_WORLD);
    broadcast(team, 0, values, (size_t)count * sizeof *values);
}

/* Each of n ranks collects one part from all, adds it up in the order of the ranks, and sends it to all.
 * Unlike MPI_Iallreduce, whose method is the library's choice, this always gives the same bits, takes two
 * rounds, and has each rank send 2 (n - 1) / n times the values, which is the least possible. */
static void start_sum(Team *team, float *values, int count) {
    MpiTeam *mpi = (MpiTeam *)team;
    for (int rank = 0; rank < team->size; rank++) {
        TeamSlice part = team_slice(&(Team){.rank = rank, .size = team->size}, (size_t)count);
        mpi->starts[rank] = (int)part.first;
        mpi->counts[rank] = (int)part.count;
    }
    for (int rank = 0; rank < team->size; rank++) {
        mpi->received_counts[rank] = mpi->counts[team->rank];
        mpi->received_starts[rank] = mpi->counts[team->rank] * rank;
    }
    mpi->values = values;
    mpi->gathering = false;
    MPI_Ialltoallv(values, mpi->counts, mpi->starts, MPI_FLOAT, mpi->received, mpi->received_counts,
                   mpi->received_starts, MPI_FLOAT, MPI_COMM_WORLD, &mpi->request);
}

static void add_and_send_own_part(MpiTeam *mpi) {
    int count = mpi->counts[mpi->team.rank];
    float *part = mpi->values + mpi->starts[mpi->team.rank];
    memcpy(part, mpi->received, (size_t)count * sizeof(float));
    for (int rank = 1; rank < mpi->team.size; rank++)
        MPI_Reduce_local(mpi->received + mpi->received_starts[rank], part, count, MPI_FLOAT, MPI_SUM);
    mpi->gathering = true;
    MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, mpi->values, mpi->counts, mpi->starts, MPI_FLOAT,
                    MPI_COMM_WORLD, &mpi->request);
}

/* Open MPI moves messages only while it is being called. */
static bool continue_sum(Team *team) {
    MpiTeam *mpi = (MpiTeam *)team;
    int arrived;
    MPI_Test(&mpi->request, &arrived, MPI_STATUS_IGNORE);
    if (!arrived || mpi->gathering)
        return arrived;
    add_and_send_own_part(mpi);
    return false;
}

static const TeamTransport TRANSPORT = {combine, broadcast, start_sum, continue_sum};

/* A step waits for its slowest rank, so more threads on the others would gain nothing. */
static int share_cores(Team *team) {
    MPI_Comm machine;
    int neighbours, users[MAX_CPUS];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    launcher_list_cpus(users);
    MPI_Allreduce(MPI_IN_PLACE, users, MAX_CPUS, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);
    return -(int)team_largest(team, -launcher_take_cores(users, neighbours));
}

static void release(MpiTeam *mpi) {
    if (mpi) {
        free(mpi->received);
        free(mpi->counts);
    }
    free(mpi);
}

/* A rank that fails here exits without MPI_Finalize, and the launcher then ends the others. */
Status join_team(Team **team, Error *error) {
    *team = NULL;
    Launched launched = launcher_find();
    if (launched.ranks == 0)
        return SCRAWL_OK;
    int threading, rank, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < launched.ranks)
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "%s says that there are %d ranks, but MPI finds %d; start them with the mpirun of the MPI that "
            "scrawl was built with, or with srun --mpi=pmix",
            launched.variable, launched.ranks, size);
    if (threading < MPI_THREAD_SERIALIZED)
        return FAIL(error, SCRAWL_BAD_USAGE, "this MPI cannot be called from threads; build with Open MPI");

    MpiTeam *mpi = calloc(1, sizeof *mpi);
    if (!mpi || !(mpi->received = floats_new((size_t)TEAM_LONGEST_SUM + (size_t)size)) ||
        !(mpi->counts = calloc((size_t)size, 4 * sizeof(int)))) {
        release(mpi);
        return FAIL_NO_MEMORY(error, "talking to the other ranks");
    }
    mpi->starts = mpi->counts + size;
    mpi->received_counts = mpi->starts + size;
    mpi->received_starts = mpi->received_counts + size;
    mpi->team = (Team){.transport = &TRANSPORT, .rank = rank, .size = size};
    mpi->team.threads = share_cores(&mpi->team);
    *team = &mpi->team;
    return SCRAWL_OK;
}

void leave_team(Team *team) {
    if (team)
        MPI_Finalize();
    release((MpiTeam *)team);
}
