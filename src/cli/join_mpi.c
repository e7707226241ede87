/* A team over MPI. A failed MPI call ends the whole job, which is MPI's default, so none is checked. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "cli/launcher.h"
#include "cli/output.h"

/* The sum under way. Rank r adds up part r of the values. */
typedef struct {
    int rank, ranks;
    float *values;
    float *received;                        /* [ranks, own part] */
    int *counts, *starts;                   /* [ranks]: of the parts in `values` */
    int *received_counts, *received_starts; /* [ranks] */
    bool gathering;
    MPI_Request request;
} Sum;

static Sum world_sum;

static void broadcast(void *context, int from, void *bytes, size_t size) {
    (void)context;
    const size_t most = (size_t)1 << 30; /* MPI counts in ints */
    for (size_t at = 0; at < size; at += most)
        MPI_Bcast((char *)bytes + at, (int)MIN(most, size - at), MPI_BYTE, from, MPI_COMM_WORLD);
}

static double largest(void *context, double value) {
    (void)context;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

/* MPI_Allreduce may round a sum differently on each rank. */
static void sum_doubles(void *context, double *values, int count) {
    const Sum *sum = context;
    MPI_Reduce(sum->rank == 0 ? MPI_IN_PLACE : values, values, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    broadcast(context, 0, values, (size_t)count * sizeof *values);
}

/* Each of n ranks collects one part from all, adds it up in the order of the ranks, and sends it to all.
 * Unlike MPI_Iallreduce, whose method is the library's choice, this always gives the same bits, takes two
 * rounds, and has each rank send 2 (n - 1) / n times the values, which is the least possible. */
static void start_sum(void *context, float *values, int count) {
    Sum *sum = context;
    for (int64_t rank = 0; rank < sum->ranks; rank++) {
        sum->starts[rank] = (int)(count * rank / sum->ranks);
        sum->counts[rank] = (int)(count * (rank + 1) / sum->ranks) - sum->starts[rank];
    }
    for (int rank = 0; rank < sum->ranks; rank++) {
        sum->received_counts[rank] = sum->counts[sum->rank];
        sum->received_starts[rank] = sum->counts[sum->rank] * rank;
    }
    sum->values = values;
    sum->gathering = false;
    MPI_Ialltoallv(values, sum->counts, sum->starts, MPI_FLOAT, sum->received, sum->received_counts,
                   sum->received_starts, MPI_FLOAT, MPI_COMM_WORLD, &sum->request);
}

static void add_and_send_own_part(Sum *sum) {
    int count = sum->counts[sum->rank];
    float *part = sum->values + sum->starts[sum->rank];
    memcpy(part, sum->received, (size_t)count * sizeof(float));
    for (int rank = 1; rank < sum->ranks; rank++)
        MPI_Reduce_local(sum->received + sum->received_starts[rank], part, count, MPI_FLOAT, MPI_SUM);
    sum->gathering = true;
    MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, sum->values, sum->counts, sum->starts, MPI_FLOAT,
                    MPI_COMM_WORLD, &sum->request);
}

/* Open MPI moves messages only while it is being called. */
static bool continue_sum(void *context) {
    Sum *sum = context;
    int arrived;
    MPI_Test(&sum->request, &arrived, MPI_STATUS_IGNORE);
    if (!arrived || sum->gathering)
        return arrived;
    add_and_send_own_part(sum);
    return false;
}

static int share_cores(int rank) {
    MPI_Comm machine;
    int neighbours, users[MAX_CPUS];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    launcher_list_cpus(users);
    MPI_Allreduce(MPI_IN_PLACE, users, MAX_CPUS, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);
    Binding binding = (Binding)largest(NULL, launcher_binding());
    return launcher_take_cores(users, neighbours, binding, rank == 0 ? &printed_notes : NULL);
}

/* A rank that fails here exits without MPI_Finalize, and the launcher then ends the others. */
Status join_team(char **argv, scrawl_team **team, Error *error) {
    *team = NULL;
    Launched launched = launcher_find();
    if (launched.ranks == 0)
        return SCRAWL_OK;
    TRY(launcher_drop_thread_binding(argv, error));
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

    Sum *sum = &world_sum;
    *sum = (Sum){.rank = rank,
                 .ranks = size,
                 .received = floats_new((size_t)SCRAWL_LONGEST_SUM + (size_t)size),
                 .counts = calloc((size_t)size, 4 * sizeof(int))};
    if (!sum->received || !sum->counts)
        return FAIL_NO_MEMORY(error, "talking to the other ranks");
    sum->starts = sum->counts + size;
    sum->received_counts = sum->starts + size;
    sum->received_starts = sum->received_counts + size;
    scrawl_transport transport = {.size = sizeof transport,
                                  .rank = rank,
                                  .ranks = size,
                                  .threads = share_cores(rank),
                                  .context = sum,
                                  .largest = largest,
                                  .sum = sum_doubles,
                                  .broadcast = broadcast,
                                  .start_sum = start_sum,
                                  .continue_sum = continue_sum};
    return scrawl_team_create(&transport, team, error);
}

void leave_team(scrawl_team *team) {
    if (team)
        MPI_Finalize();
    scrawl_team_free(team);
    free(world_sum.received);
    free(world_sum.counts);
}
