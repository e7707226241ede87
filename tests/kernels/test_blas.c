/* OpenBLAS is loaded only when it is wanted. test_product.c checks what it computes. */
#include "kernels/blas.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/program.h"

#define BENCH "scrawl bench --preset quick --steps 1 --threads 1"

#ifdef __linux__
static const char *own(const char *name) {
    return run_shell(formatted("cat /proc/%d/%s", (int)getpid(), name)).out;
}

static long thread_count(void) {
    return strtol(strstr(own("status"), "Threads:") + strlen("Threads:"), NULL, 10);
}

START_TEST(loading_starts_no_thread_and_leaves_the_cpus_as_they_were) {
    cpu_set_t before, after;
    sched_getaffinity(0, sizeof before, &before);
    long threads = thread_count();
    assert_lacks(own("maps"), "libopenblas");
    Error error;
    assert_ok(blas_check(1, &error), error);
    assert_contains(own("maps"), "libopenblas");
    ck_assert_int_eq(thread_count(), threads);
    sched_getaffinity(0, sizeof after, &after);
    ck_assert(CPU_EQUAL(&before, &after));
}
END_TEST

START_TEST(nothing_else_needs_it_to_be_installed) {
    temp_text("broken/libopenblas.so.0", "");
    assert_status(run_shell("export LD_LIBRARY_PATH=broken:$LD_LIBRARY_PATH; " BENCH), 0);
    Outcome refused = run_shell("export LD_LIBRARY_PATH=broken:$LD_LIBRARY_PATH; " BENCH " --products blas");
    assert_status(refused, 2);
    assert_contains(refused.err, "cannot load OpenBLAS (broken/libopenblas.so.0");
    assert_contains(refused.err, "--products own");
}
END_TEST

START_TEST(nothing_hangs_in_a_small_address_space) {
    assert_status(run_shell("ulimit -v 150000; " BENCH " && scrawl info"), 0);
    for (int kilobytes = 150000; kilobytes < 700000; kilobytes += 60000) {
        Outcome tried = run_shell(formatted("ulimit -v %d; " BENCH " --products blas", kilobytes));
        if (tried.status != 0 || kilobytes == 150000)
            assert_contains(tried.err, "raise ulimit -v");
    }
}
END_TEST
#endif

Suite *kernels_blas_suite(void) {
    Suite *suite = suite_create("kernels_blas");
    TCase *tests = tcase_create("blas");
#ifdef __linux__
    tcase_add_test(tests, loading_starts_no_thread_and_leaves_the_cpus_as_they_were);
    tcase_add_test(tests, nothing_else_needs_it_to_be_installed);
    /* An emulator or a sanitizer needs more address space than that for itself. */
    const char *emulator = getenv("SCRAWL_TEST_EMULATOR");
    if (!(emulator && *emulator) && !dlsym(RTLD_DEFAULT, "__asan_init"))
        tcase_add_test(tests, nothing_hangs_in_a_small_address_space);
#endif
    suite_add_tcase(suite, tests);
    return suite;
}
