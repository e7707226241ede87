/* What a launcher such as mpirun or srun has set up for this process. */
#ifndef CLI_LAUNCHER_H
#define CLI_LAUNCHER_H

#include "base/status.h"
#include "scrawl/team.h"

/* Joins the other processes, or gives NULL to one that no launcher started. It may start the program again
 * with `argv`. `make MPI=1` links join_mpi.c, the only file that knows MPI, and the plain build join_plain.c.
 */
Status join_team(char **argv, scrawl_team **team, Error *error);

/* A meeting, and the last. */
void leave_team(scrawl_team *team);

typedef struct {
    int ranks;            /* 0: no launcher */
    const char *variable; /* of the environment, that says so */
} Launched;

Launched launcher_find(void);

/* OMP_PROC_BIND and OMP_PLACES would tie a rank's threads to the one core that it started on, or those of
 * all ranks to the same first cores. OpenMP reads them before main, so this starts the program again with
 * that binding off. It returns only if there is none, or if it fails. */
Status launcher_drop_thread_binding(char **argv, Error *error);

/* Unless told otherwise, Open MPI binds a rank to as little as one core, as suits a program without threads.
 * A rank that cannot tell who bound it takes the largest answer of the others. */
typedef enum { BOUND_BY_UNKNOWN, BOUND_BY_DEFAULT, BOUND_AS_ASKED } Binding;

Binding launcher_binding(void);

/* Whether `word`, an argument of mpirun or an entry of the environment, says where ranks are to run. */
bool launcher_word_binds(const char *word);

enum { MAX_CPUS = 1024 };

/* 1 for each CPU that this process may run on, else 0. All 0 on a system that does not tell. */
void launcher_list_cpus(int cpus[MAX_CPUS]);

/* How many threads this process should run, given the sum of those lists over the `ranks` on its machine.
 * Where a binding leaves cores idle, and nobody is known to have asked for it, it undoes that or sends a
 * note. */
int launcher_take_cores(const int users[MAX_CPUS], int ranks, Binding binding, const Notes *notes);

#endif
