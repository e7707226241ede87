#include "kernels/parallel.h"

#include <fenv.h>
#include <float.h>
#include <stdatomic.h>

#include "support/expect.h"
#include "support/models.h"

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

Suite *kernels_parallel_suite(void) {
    Suite *suite = suite_create("kernels_parallel");
    TCase *tests = tcase_create("parallel");
    tcase_add_loop_test(tests, each_task_runs_once_with_denormals_flushed, 1, SEVERAL_THREADS + 1);
    tcase_add_loop_test(tests, the_caller_gets_its_floating_point_mode_back, 0, machine_count());
    suite_add_tcase(suite, tests);
    return suite;
}
