/* What a launcher such as mpirun or srun has set up for this process. None of it needs MPI. */
#ifndef CLI_LAUNCHER_H
#define CLI_LAUNCHER_H

typedef struct {
    int ranks;            /* 0: no launcher */
    const char *variable; /* of the environment, that says so */
} Launched;

Launched launcher_find(void);

enum { MAX_CPUS = 1024 };

/* 1 for each CPU that this process may run on, else 0. All 0 on a system that does not tell. */
void launcher_list_cpus(int cpus[MAX_CPUS]);

/* How many threads this process should run, given the sum of those lists over the `ranks` on its machine.
 * It undoes a binding that nobody asked for, if that leaves cores idle. */
int launcher_take_cores(const int users[MAX_CPUS], int ranks);

#endif
