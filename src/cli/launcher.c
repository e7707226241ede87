#include "cli/launcher.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/number.h"
#include "base/sizes.h"

static int count_in(const char *variable) {
    const char *text = getenv(variable);
    double count;
    return text && number_parse(text, &count) && count >= 1 && count <= INT_MAX ? (int)count : 0;
}

/* Open MPI's mpirun, then MPICH's and Intel's, then srun, within which either may run. SLURM_NTASKS would not
 * do: a batch script has it too, and runs once. One task of srun is an ordinary job, and may lack MPI. */
Launched launcher_find(void) {
    static const struct {
        const char *variable;
        int fewest;
    } signs[] = {{"OMPI_COMM_WORLD_SIZE", 1}, {"PMI_SIZE", 2}, {"SLURM_STEP_NUM_TASKS", 2}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        int ranks = count_in(signs[i].variable);
        if (ranks > 0)
            return (Launched){ranks >= signs[i].fewest ? ranks : 0, signs[i].variable};
    }
    return (Launched){0};
}

#ifdef __linux__
void launcher_list_cpus(int cpus[MAX_CPUS]) {
    cpu_set_t own;
    bool known = sched_getaffinity(0, sizeof own, &own) == 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        cpus[cpu] = known && CPU_ISSET(cpu, &own);
}

/* Unless told otherwise, Open MPI binds each of one or two ranks to a single core, as suits a program
 * without threads. It passes the user's own choices on in these variables. */
static bool bound_by_default(void) {
    static const char *const choices[] = {
        "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
        "OMPI_MCA_hwloc_base_cpu_set",        "OMPI_MCA_rmaps_base_cpus_per_proc",
        "OMPI_MCA_rmaps_base_cpus_per_rank",  "OMPI_MCA_orte_rankfile"};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (getenv(choices[i]))
            return false;
    const char *mapping = getenv("OMPI_MCA_rmaps_base_mapping_policy");
    return getenv("OMPI_MCA_orte_bound_at_launch") && !(mapping && strcasestr(mapping, "pe="));
}

/* Moves to the launcher's own CPUs, if some of them have no rank. Returns how many there are, or else 0. */
static int unbind(const int users[MAX_CPUS]) {
    cpu_set_t launchers;
    if (!bound_by_default() || sched_getaffinity(getppid(), sizeof launchers, &launchers) != 0)
        return 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET(cpu, &launchers) && users[cpu] == 0)
            return sched_setaffinity(0, sizeof launchers, &launchers) == 0 ? CPU_COUNT(&launchers) : 0;
    return 0;
}
#else
void launcher_list_cpus(int cpus[MAX_CPUS]) {
    memset(cpus, 0, MAX_CPUS * sizeof *cpus);
}

static int unbind(const int users[MAX_CPUS]) {
    (void)users;
    return 0;
}
#endif

/* A CPU counts for equal shares among the ranks that may run on it. */
static double share_of_cpus(const int users[MAX_CPUS]) {
    int own[MAX_CPUS];
    launcher_list_cpus(own);
    double share = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        share += own[cpu] ? 1.0 / users[cpu] : 0;
    return share;
}

int launcher_take_cores(const int users[MAX_CPUS], int ranks) {
    double cores = (double)unbind(users) / ranks;
    if (cores == 0)
        cores = share_of_cpus(users);
    if (cores == 0)
        cores = (double)sysconf(_SC_NPROCESSORS_ONLN) / ranks;
    cores = fmin(cores, cgroup_cpu_cores("") / ranks);
    if (count_in("OMP_NUM_THREADS"))
        cores = fmin(cores, count_in("OMP_NUM_THREADS"));
#ifndef _OPENMP
    cores = fmin(cores, 1);
#endif
    return (int)fmax(1, cores + 1e-6); /* six sixths must make one */
}
