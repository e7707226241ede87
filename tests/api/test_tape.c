#include "autograd/tape.h"
#include "scrawl.h"
#include "support/expect.h"

START_TEST(a_tape_takes_its_threads_from_the_settings_and_runs) {
    scrawl_error error;
    scrawl_settings *settings;
    assert_ok(scrawl_settings_new(NULL, &settings, &error), error);
    assert_ok(scrawl_settings_set(settings, "threads", "3", &error), error);
    scrawl_parameters *parameters = scrawl_parameters_new(1);
    scrawl_tape *tape;
    assert_ok(scrawl_tape_new(parameters, settings, &tape, &error), error);
    scrawl_settings_free(settings);
    ck_assert(tape->machine.precision == PRECISION_FP32);
#ifdef _OPENMP
    ck_assert_int_eq(tape->machine.threads, 3);
#endif

    scrawl_tensor *x = scrawl_input(tape, 1, 1, 1);
    assert_ok(scrawl_tape_plan(tape, scrawl_add(tape, x, x), &error), error);
    scrawl_values(x)[0] = 21;
    ck_assert_double_eq(scrawl_forward(tape), 42);
    scrawl_tape_free(tape);
    scrawl_parameters_free(parameters);

    ck_assert_int_eq(scrawl_tape_new(NULL, NULL, &tape, NULL), SCRAWL_BAD_USAGE);
    ck_assert_ptr_null(tape);
}
END_TEST

Suite *api_tape_suite(void) {
    Suite *suite = suite_create("api_tape");
    TCase *tests = tcase_create("tape");
    tcase_add_test(tests, a_tape_takes_its_threads_from_the_settings_and_runs);
    suite_add_tcase(suite, tests);
    return suite;
}
