/* The expected values are those of SciPy 1.17.1 and NumPy. */
#include <check.h>
#include <math.h>

#include "base/sizes.h"
#include "compare/statistics.h"

/* scipy.stats.t.ppf(1 - (1 - confidence) / 2, freedom) */
static const struct {
    double confidence;
    int freedom;
    double t;
} CRITICAL[] = {
    {0.95, 1, 12.706204736174694},         {0.95, 2, 4.302652729749462},
    {0.95, 3, 3.1824463052837078},         {0.95, 4, 2.7764451051977934},
    {0.95, 9, 2.262157162798205},          {0.95, 30, 2.0422724563012378},
    {0.95, 999, 1.9623414611334493},       {0.99, 2, 9.924843200918287},
    {0.995, 2, 14.089047275555446},        {0.995, 5, 4.773340604855546},
    {1 - 0.05 / 66, 1, 840.3377028594562}, {1 - 0.05 / 66, 8, 5.2675100432404856},
    {0.5, 7, 0.7111417780817866},
};

static const double A[] = {1.912, 1.887, 1.934, 1.901, 1.895};
static const double B[] = {1.871, 1.869, 1.880, 1.884, 1.852};

/* scipy.stats.ttest_rel(B[:count], A[:count]).confidence_interval(1 - 0.05 / comparisons) */
static const struct {
    int count, comparisons;
    double low, high;
    bool clear;
} INTERVALS[] = {
    {5, 1, -0.05493828952183552, -0.014261710478164491, true},
    {5, 10, -0.07560385988353205, 0.006403859883532287, false},
    {2, 1, -0.17562135446600838, 0.11662135446600844, false},
};

START_TEST(critical_values_equal_scipy) {
    ck_assert_double_eq_tol(student_critical(CRITICAL[_i].confidence, CRITICAL[_i].freedom), CRITICAL[_i].t,
                            1e-10 * CRITICAL[_i].t);
}
END_TEST

START_TEST(paired_intervals_equal_scipy) {
    Interval interval = paired_difference(B, A, INTERVALS[_i].count, INTERVALS[_i].comparisons);
    ck_assert_double_eq_tol(interval.low, INTERVALS[_i].low, 1e-12);
    ck_assert_double_eq_tol(interval.high, INTERVALS[_i].high, 1e-12);
    ck_assert_double_eq_tol(interval.mean, (INTERVALS[_i].low + INTERVALS[_i].high) / 2, 1e-12);
    ck_assert(interval_excludes_zero(interval) == INTERVALS[_i].clear);
}
END_TEST

START_TEST(summary_equals_numpy) {
    Summary summary = summarize(A, 5);
    ck_assert_double_eq_tol(summary.mean, 1.9058, 1e-14);
    ck_assert_double_eq_tol(summary.deviation, 0.0182126329782379, 1e-14);
    ck_assert_double_eq(summary.low, 1.887);
    ck_assert_double_eq(summary.high, 1.934);
}
END_TEST

START_TEST(equal_losses_differ_by_exactly_zero) {
    Interval interval = paired_difference(A, A, 5, 1);
    ck_assert(interval.mean == 0 && interval.low == 0 && interval.high == 0);
    ck_assert(!interval_excludes_zero(interval));
}
END_TEST

START_TEST(one_seed_shows_nothing) {
    ck_assert_double_nan(summarize(A, 1).deviation);
    ck_assert(!interval_excludes_zero(paired_difference(A, B, 1, 1)));
}
END_TEST

START_TEST(a_missing_value_is_not_skipped) {
    Summary summary = summarize((double[]){1, NAN, 2}, 3);
    ck_assert(isnan(summary.mean) && isnan(summary.low) && isnan(summary.high));
}
END_TEST

Suite *compare_statistics_suite(void) {
    Suite *suite = suite_create("compare_statistics");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, critical_values_equal_scipy, 0, COUNT_OF(CRITICAL));
    tcase_add_loop_test(tests, paired_intervals_equal_scipy, 0, COUNT_OF(INTERVALS));
    tcase_add_test(tests, summary_equals_numpy);
    tcase_add_test(tests, equal_losses_differ_by_exactly_zero);
    tcase_add_test(tests, one_seed_shows_nothing);
    tcase_add_test(tests, a_missing_value_is_not_skipped);
    suite_add_tcase(suite, tests);
    return suite;
}
