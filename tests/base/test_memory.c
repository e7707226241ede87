#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/expect.h"

START_TEST(floats_are_zeroed_and_start_on_a_cache_line) {
    for (size_t count = 0; count < 40; count++) {
        float *floats = floats_new(count);
        ck_assert(floats && (uintptr_t)floats % CACHE_LINE == 0);
        for (size_t i = 0; i < count; i++) {
            ck_assert_float_eq(floats[i], 0);
            floats[i] = 1; /* the next round is likely to get this memory again */
        }
        free(floats);
    }
    ck_assert_ptr_null(floats_new(SIZE_MAX / sizeof(float) + 2));
}
END_TEST

START_TEST(a_need_beyond_the_machine_is_refused_with_its_remedy) {
    Error error;
    assert_ok(memory_check(memory_limit(), "the model", "lower --width", &error), error);
    ck_assert_int_eq(memory_check(memory_limit() + 1, "it", "", NULL), SCRAWL_NO_MEMORY);
    ck_assert_int_eq(memory_check(5000000000000000, "the model", "lower --width", &error), SCRAWL_NO_MEMORY);
    assert_contains(error.message, "the model needs 5000000.0 GB");
    assert_contains(error.message, "lower --width");
}
END_TEST

Suite *base_memory_suite(void) {
    Suite *suite = suite_create("base_memory");
    TCase *tests = tcase_create("memory");
    tcase_add_test(tests, floats_are_zeroed_and_start_on_a_cache_line);
    tcase_add_test(tests, a_need_beyond_the_machine_is_refused_with_its_remedy);
    suite_add_tcase(suite, tests);
    return suite;
}
