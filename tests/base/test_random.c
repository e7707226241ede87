#include <check.h>
#include <math.h>

#include "base/random.h"

enum { DRAWS = 100000 };

/* The first outputs of SplitMix64 from the seed 1234567, as its reference implementation gives them. */
START_TEST(the_bits_are_splitmix64) {
    static const uint64_t expected[] = {6457827717110365317U, 3203168211198807973U, 9817491932198370423U,
                                        4593380528125082431U, 16408922859458223821U};
    for (uint64_t i = 0; i < 5; i++)
        ck_assert_uint_eq(random_bits(1234567, i), expected[i]);
}
END_TEST

START_TEST(seeds_and_purposes_give_unrelated_streams) {
    uint64_t stream = random_stream(1, "ab");
    uint64_t others[] = {random_stream(2, "ab"), random_stream(1, "ba"), random_stream(1, "abc")};
    double covariance = 0;
    for (uint64_t i = 0; i < DRAWS; i++)
        covariance += random_normal(stream, i) * random_normal(others[_i], i) / DRAWS;
    ck_assert_double_eq_tol(covariance, 0, 4 / sqrt(DRAWS));
}
END_TEST

START_TEST(uniform_draws_fill_the_unit_interval_evenly) {
    int bins[10] = {0};
    for (uint64_t i = 0; i < DRAWS; i++) {
        double draw = random_uniform(42, i);
        if (draw >= 0 && draw < 1)
            bins[(int)(draw * 10)]++;
        else
            ck_abort_msg("%g is outside [0, 1)", draw);
    }
    for (int bin = 0; bin < 10; bin++)
        ck_assert_double_eq_tol(bins[bin], DRAWS * 0.1, 4 * sqrt(DRAWS * 0.1 * 0.9));
}
END_TEST

/* Each tolerance is four standard errors: the variances of x, x^2 and x^4 are 1, 2 and 96. */
START_TEST(normal_draws_have_the_moments_of_a_gaussian) {
    double first = 0, second = 0, fourth = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        double x = random_normal(42, i);
        first += x / DRAWS;
        second += x * x / DRAWS;
        fourth += x * x * x * x / DRAWS;
    }
    ck_assert_double_eq_tol(first, 0, 4 * sqrt(1.0 / DRAWS));
    ck_assert_double_eq_tol(second, 1, 4 * sqrt(2.0 / DRAWS));
    ck_assert_double_eq_tol(fourth, 3, 4 * sqrt(96.0 / DRAWS));
}
END_TEST

Suite *base_random_suite(void) {
    Suite *suite = suite_create("base_random");
    TCase *tests = tcase_create("random");
    tcase_add_test(tests, the_bits_are_splitmix64);
    tcase_add_loop_test(tests, seeds_and_purposes_give_unrelated_streams, 0, 3);
    tcase_add_test(tests, uniform_draws_fill_the_unit_interval_evenly);
    tcase_add_test(tests, normal_draws_have_the_moments_of_a_gaussian);
    suite_add_tcase(suite, tests);
    return suite;
}
