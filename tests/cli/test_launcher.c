#include "cli/launcher.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "support/expect.h"

static const struct {
    char *environment[3];
    int ranks;
} launches[] = {
    {{NULL}, 0},
    {{"OMPI_COMM_WORLD_SIZE=4"}, 4},
    {{"PMI_SIZE=3"}, 3},
    {{"SLURM_NTASKS=8", "SLURM_STEP_NUM_TASKS=8"}, 8},
    {{"SLURM_NTASKS=8", "SLURM_PROCID=0"}, 0},                 /* a batch script */
    {{"SLURM_NTASKS=1", "SLURM_STEP_NUM_TASKS=1"}, 0},         /* srun with one task */
    {{"OMPI_COMM_WORLD_SIZE=1", "SLURM_STEP_NUM_TASKS=4"}, 1}, /* mpirun, whose daemons srun started */
    {{"OMPI_COMM_WORLD_SIZE=many"}, 0},
};

START_TEST(a_launch_is_known_by_its_variables) {
    extern char **environ;
    char **own = environ;
    environ = (char **)launches[_i].environment;
    int ranks = launcher_find().ranks;
    environ = own;
    ck_assert_int_eq(ranks, launches[_i].ranks);
}
END_TEST

/* From mpirun(1) of Open MPI 4 and 5, and what each puts into a rank's environment. */
static const struct {
    const char *word;
    bool binds;
} words[] = {
    {"--bind-to", true},
    {"--cpu-list", true},
    {"slot:PE=4", true},
    {"pe-list=0,1", true},
    {"rankfile:file=ranks", true},
    {"OMPI_MCA_hwloc_base_binding_policy=core", true},
    {"OMPI_MCA_rmaps_base_mapping_policy=slot:span,pe=2", true},
    {"OMPI_MCA_orte_rankfile=ranks", true},
    {"PRTE_MCA_hwloc_default_binding_policy=core", true},
    {"--map-by", false},
    {"node:oversubscribe", false},
    {"--report-bindings", false},
    {"OMPI_MCA_cpu_type=x86_64", false},
    {"OMPI_MCA_orte_bound_at_launch=1", false},
    {"OMPI_MCA_initial_wdir=/home/ann/bind-to", false},
};

START_TEST(a_binding_that_was_asked_for_is_known) {
    ck_assert_msg(launcher_word_binds(words[_i].word) == words[_i].binds, "%s", words[_i].word);
}
END_TEST

Suite *cli_launcher_suite(void) {
    Suite *suite = suite_create("cli_launcher");
    TCase *tests = tcase_create("launcher");
    tcase_add_loop_test(tests, a_launch_is_known_by_its_variables, 0, COUNT_OF(launches));
    tcase_add_loop_test(tests, a_binding_that_was_asked_for_is_known, 0, COUNT_OF(words));
    suite_add_tcase(suite, tests);
    return suite;
}
