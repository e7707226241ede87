/* Runs the suites that the Makefile lists in suites.inc, each test in a process of its own. */
#include <check.h>
#include <stdlib.h>

#include "support/files.h"

#define SUITE(name) Suite *name##_suite(void);
#include "suites.inc"
#undef SUITE

int main(void) {
    /* A time-out is there to end a hang. A busy or emulated machine must not reach it. */
    setenv("CK_DEFAULT_TIMEOUT", "300", 0);
    /* No test reaches the real hub or the user's downloads. Those that need a hub start their own. */
    setenv("HF_ENDPOINT", "none://", 1);
    setenv("SCRAWL_CACHE", "/dev/null", 1);
    setenv("no_proxy", "*", 1);
    unsetenv("HF_TOKEN");
    if (!temp_root_create())
        return EXIT_FAILURE;

    SRunner *runner = srunner_create(NULL);
#define SUITE(name) srunner_add_suite(runner, name##_suite());
#include "suites.inc"
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    temp_root_remove();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
