/* What a few seeds can and cannot show. */
#ifndef COMPARE_STATISTICS_H
#define COMPARE_STATISTICS_H

#include <stdbool.h>

typedef struct {
    double mean;
    double deviation; /* the sample standard deviation; NaN for one value */
    double low, high; /* the least and the greatest value */
} Summary;

/* Of count >= 1 values. If one of them is NaN, so is every figure. */
Summary summarize(const double *values, int count);

/* The t with P(|T| <= t) = confidence, where T follows Student's law with freedom >= 1. */
double student_critical(double confidence, int freedom);

typedef struct {
    double mean;
    double low, high; /* NaN for one pair */
} Interval;

/* The mean of a[i] - b[i], with a Student interval. It is one of `comparisons` intervals, which are
 * widened so that all hold together with at least 95% confidence (Bonferroni). */
Interval paired_difference(const double *a, const double *b, int count, int comparisons);

static inline bool interval_excludes_zero(Interval interval) {
    return interval.low > 0 || interval.high < 0;
}

#endif
