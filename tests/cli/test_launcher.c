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

Suite *cli_launcher_suite(void) {
    Suite *suite = suite_create("cli_launcher");
    TCase *tests = tcase_create("launcher");
    tcase_add_loop_test(tests, a_launch_is_known_by_its_variables, 0, COUNT_OF(launches));
    suite_add_tcase(suite, tests);
    return suite;
}
