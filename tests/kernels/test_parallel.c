#include "kernels/parallel.h"

#include <fenv.h>
#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/expect.h"
#include "support/models.h"
#include "support/program.h"

enum { TASKS = 1000 };

typedef struct {
    atomic_int runs[TASKS], busy[SEVERAL_THREADS], clashes, kept_denormals;
} Tally;

static bool keeps_denormals(void) {
    volatile float smallest = FLT_MIN, half = smallest / 2;
    return half * 2 == FLT_MIN;
}

static void count_task(void *context, int task, int worker) {
    Tally *tally = context;
    tally->clashes += tally->busy[worker]++;
    tally->runs[task]++;
    tally->kept_denormals += keeps_denormals();
    tally->busy[worker]--;
}

START_TEST(each_task_runs_once_with_denormals_flushed) {
    const int counts[] = {0, 1, 2, TASKS};
    for (int i = 0; i < COUNT(counts); i++) {
        Tally tally = {0};
        parallel_for(_i, counts[i], count_task, &tally);
        int wrong = 0;
        for (int task = 0; task < TASKS; task++)
            wrong += tally.runs[task] != (task < counts[i]);
        ck_assert_int_eq(wrong, 0);
        ck_assert_int_eq(tally.clashes, 0);
#if defined(__x86_64__) || defined(__aarch64__)
        ck_assert_int_eq(tally.kept_denormals, 0);
#endif
    }
}
END_TEST

/* The pool's threads are also the host program's, if it uses OpenMP. */
static int threads_that_flush(void) {
    int count = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(SEVERAL_THREADS) reduction(+ : count)
#endif
    count += !keeps_denormals();
    return count;
}

START_TEST(the_caller_gets_its_floating_point_mode_back) {
    Machine machine = machine_at(_i);
    Model *model = small_model("optimizer=muon", "width=32 context=64 batch=6");
    Array ids = array_ids(6, 64, 0, SMALL_VOCABULARY - 1, 0);
    fesetround(FE_TOWARDZERO);
    Stepper *stepper = stepper_of(model, &machine);
    gradient_step(stepper, ids, ids, 0);
    stepper_update(stepper, 0, 1);
    model_logits(model, &machine, ids);
    volatile float one = 1, sum = one + 0.75F * FLT_EPSILON;
    fesetround(FE_TONEAREST);
    ck_assert(sum == 1);
    ck_assert_int_eq(threads_that_flush(), 0);
    stepper_free(stepper);
    model_free(model);
}
END_TEST

/* The weights after two steps that are cut up for several threads. */
static Array trained_weights(int batch) {
    Machine machine = machine_with(SEVERAL_THREADS);
    Model *model = small_model("optimizer=muon", "width=64 context=64");
    model->settings.batch = batch;
    Array ids = array_ids(batch, 64, 0, SMALL_VOCABULARY - 1, 0);
    Stepper *stepper = stepper_of(model, &machine);
    for (int step = 0; step < 2; step++) {
        gradient_step(stepper, ids, ids, step);
        stepper_update(stepper, step, 1);
    }
    Array weights = flat_array(model, model->parameters->values);
    stepper_free(stepper);
    model_free(model);
    return weights;
}

/* One sequence spreads each op over the threads, and twelve give each thread a replica. */
START_TEST(the_child_of_a_fork_trains_to_the_same_bits) {
    int batch = _i ? 12 : 1, status;
    Array expected = trained_weights(batch);
    pid_t child = fork();
    if (child == 0)
        _exit(memcmp(trained_weights(batch).at, expected.at, array_size(expected) * sizeof *expected.at) !=
              0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
END_TEST

/* No system has room for a stack of a million gigabytes. */
START_TEST(a_run_whose_threads_cannot_start_gives_the_same_bits) {
    const char *train =
        formatted("scrawl train '%s' --preset quick --steps 2 --threads 3 --val-fraction 0.01",
                  project_path("data/fables.txt"));
    assert_status(run_shell(formatted("%s -o free", train)), 0);
    assert_status(run_shell(formatted("export OMP_STACKSIZE='1000000 G'; %s -o refused", train)), 0);
    ck_assert(same_content(temp_path("free/model.safetensors"), temp_path("refused/model.safetensors")));
}
END_TEST

#ifdef _OPENMP
static void wait_for_all(void *context, int task, int worker) {
    (void)task, (void)worker;
    atomic_int *arrived = context;
    for (++*arrived; *arrived < SEVERAL_THREADS;)
        usleep(100);
}

/* With a thread too few, this waits until the test's time is up. */
START_TEST(all_threads_run_where_nothing_limits_them) {
    Tally tally = {0};
    parallel_for(2, TASKS, count_task, &tally);
    atomic_int arrived = 0;
    parallel_for(SEVERAL_THREADS, SEVERAL_THREADS, wait_for_all, &arrived);
    ck_assert_int_eq(arrived, SEVERAL_THREADS);
}
END_TEST
#endif

Suite *kernels_parallel_suite(void) {
    Suite *suite = suite_create("kernels_parallel");
    TCase *tests = tcase_create("parallel");
    tcase_add_loop_test(tests, each_task_runs_once_with_denormals_flushed, 1, SEVERAL_THREADS + 1);
    tcase_add_loop_test(tests, the_caller_gets_its_floating_point_mode_back, 0, machine_count());
    tcase_add_loop_test(tests, the_child_of_a_fork_trains_to_the_same_bits, 0, 2);
    tcase_add_test(tests, a_run_whose_threads_cannot_start_gives_the_same_bits);
#ifdef _OPENMP
    tcase_add_test(tests, all_threads_run_where_nothing_limits_them);
#endif
    suite_add_tcase(suite, tests);
    return suite;
}
