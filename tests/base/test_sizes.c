#include <check.h>
#include <limits.h>

#include "base/sizes.h"

START_TEST(an_overflow_sticks_to_the_end_of_a_formula) {
    ck_assert_uint_eq(size_add(size_multiply(6, 7), 8), 50);
    ck_assert_uint_eq(size_add(SIZE_MAX - 1, 2), SIZE_MAX);
    ck_assert_uint_eq(size_round_up(size_add(size_multiply(SIZE_MAX / 2 + 2, 2), 8), 64), SIZE_MAX);
}
END_TEST

START_TEST(rounding_goes_up_only_when_it_must) {
    ck_assert_uint_eq(size_round_up(0, 64), 0);
    ck_assert_uint_eq(size_round_up(64, 64), 64);
    ck_assert_uint_eq(size_round_up(65, 64), 128);
    ck_assert_int_eq(divide_up(8, 4), 2);
    ck_assert_int_eq(divide_up(9, 4), 3);
    ck_assert_int_eq(divide_up(INT_MAX, 2), 1 << 30);
}
END_TEST

Suite *base_sizes_suite(void) {
    Suite *suite = suite_create("base_sizes");
    TCase *tests = tcase_create("sizes");
    tcase_add_test(tests, an_overflow_sticks_to_the_end_of_a_formula);
    tcase_add_test(tests, rounding_goes_up_only_when_it_must);
    suite_add_tcase(suite, tests);
    return suite;
}
