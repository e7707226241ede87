#include "cli/launcher.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <regex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/cgroup.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sizes.h"

#ifndef __linux__
extern char **environ;
#endif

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

bool launcher_word_binds(const char *word) {
    regex_t choice;
    if (regcomp(
            &choice,
            "^(-+|(OMPI|PRTE)_MCA_)?[a-z_]*(bind(-?to|ing_policy)|cpu[-_](list|set)|cpus[-_]per|rankfile)|"
            "(^|[:,=])pe(=|-list)|map[a-z_]*=rankfile",
            REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return true;
    bool binds = regexec(&choice, word, 0, NULL, 0) == 0;
    regfree(&choice);
    return binds;
}

/* Open MPI 5 does not pass its arguments on, so only a child of mpirun itself can see them. That program
 * runs under the name prterun. The search takes in scrawl's own arguments, which at worst keeps a binding. */
static Binding binding_in_parents_arguments(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)getppid());
    Buffer words;
    if (file_read(place_of(path), 1 << 24, &words, NULL) != SCRAWL_OK)
        return BOUND_BY_UNKNOWN;
    Binding binding = strstr(buffer_text(&words), "prterun") ? BOUND_BY_DEFAULT : BOUND_BY_UNKNOWN;
    for (size_t at = 0; binding == BOUND_BY_DEFAULT && at < words.size; at += strlen(words.data + at) + 1)
        if (launcher_word_binds(words.data + at))
            binding = BOUND_AS_ASKED;
    buffer_free(&words);
    return binding;
}

/* Open MPI 4 passes the user's choices on as variables, and both versions take them in that form. */
Binding launcher_binding(void) {
    for (char **entry = environ; *entry; entry++)
        if (strstr(*entry, "_MCA_") && launcher_word_binds(*entry))
            return BOUND_AS_ASKED;
    if (getenv("PRTE_LAUNCHED"))
        return binding_in_parents_arguments();
    return getenv("OMPI_MCA_orte_bound_at_launch") ? BOUND_BY_DEFAULT : BOUND_AS_ASKED;
}

Status launcher_drop_thread_binding(char **argv, Error *error) {
#if defined(__linux__) && defined(_OPENMP)
    const char *asked = getenv("OMP_PROC_BIND");
    if (omp_get_proc_bind() == omp_proc_bind_false || (asked && strcmp(asked, "false") == 0))
        return SCRAWL_OK;
    cpu_set_t all; /* this thread is already tied to the first place, and would stay so */
    CPU_ZERO(&all);
    for (int place = 0, cpus[MAX_CPUS]; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        if (count > MAX_CPUS)
            continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            CPU_SET(cpus[i], &all);
    }
    sched_setaffinity(0, sizeof all, &all);
    char program[PATH_MAX]; /* by its own name, which ps and pkill go by */
    if (setenv("OMP_PROC_BIND", "false", 1) == 0 && realpath("/proc/self/exe", program))
        execv(program, argv);
    return FAIL(error, SCRAWL_IO_FAILED,
                "cannot start again with unbound threads: %s; set OMP_PROC_BIND=false", strerror(errno));
#else
    (void)argv, (void)error;
    return SCRAWL_OK;
#endif
}

void launcher_list_cpus(int cpus[MAX_CPUS]) {
    memset(cpus, 0, MAX_CPUS * sizeof *cpus);
#ifdef __linux__
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof own, &own) == 0)
        for (int cpu = 0; cpu < MAX_CPUS; cpu++)
            cpus[cpu] = CPU_ISSET(cpu, &own);
#endif
}

/* Moves to the launcher's own CPUs, if some of them have no rank. Returns how many there are, or else 0. */
static int unbind(const int users[MAX_CPUS]) {
#ifdef __linux__
    cpu_set_t launchers;
    if (sched_getaffinity(getppid(), sizeof launchers, &launchers) == 0)
        for (int cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET(cpu, &launchers) && users[cpu] == 0)
                return sched_setaffinity(0, sizeof launchers, &launchers) == 0 ? CPU_COUNT(&launchers) : 0;
#endif
    (void)users;
    return 0;
}

int launcher_take_cores(const int users[MAX_CPUS], int ranks, Binding binding, const Notes *notes) {
    int own[MAX_CPUS], used = 0, online = (int)sysconf(_SC_NPROCESSORS_ONLN);
    launcher_list_cpus(own);
    double share = 0; /* a CPU counts for equal shares among the ranks that may run on it */
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        used += users[cpu] > 0;
        share += own[cpu] ? 1.0 / users[cpu] : 0;
    }
    double cores = binding == BOUND_BY_DEFAULT ? (double)unbind(users) / ranks : 0;
    if (cores == 0 && binding != BOUND_AS_ASKED && used > 0 && used < online)
        note(notes,
             "the ranks are bound to %d of this machine's %d CPUs; if more are yours, give mpirun --bind-to "
             "none",
             used, online);
    if (cores == 0)
        cores = share > 0 ? share : (double)online / ranks;
    cores = fmin(cores, cgroup_cpu_cores("") / ranks);
    if (count_in("OMP_NUM_THREADS"))
        cores = fmin(cores, count_in("OMP_NUM_THREADS"));
#ifndef _OPENMP
    cores = fmin(cores, 1);
#endif
    return (int)fmax(1, cores + 1e-6); /* six sixths must make one */
}
