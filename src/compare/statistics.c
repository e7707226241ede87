/* A seed moves the losses of all variants together, since it gives them the same batches and initial
 * weights. Subtracting within a seed cancels that part, and leaves n differences d with the interval
 *
 *   mean(d) +- t * deviation(d) / sqrt(n)
 *
 * where t comes from Student's law with n - 1 degrees of freedom: 4.3 for three seeds, not 1.96. */
#include "compare/statistics.h"

#include <math.h>
#include <stddef.h>

static const double ERROR_RATE = 0.05;

/* Of a[i] - b[i], or of a[i] if b is NULL. Welford's update gives equal values a deviation of exactly 0. */
static Summary summarize_differences(const double *a, const double *b, int count) {
    Summary summary = {.low = INFINITY, .high = -INFINITY};
    double squares = 0;
    for (int i = 0; i < count; i++) {
        double value = b ? a[i] - b[i] : a[i];
        if (isnan(value))
            return (Summary){NAN, NAN, NAN, NAN};
        double surprise = value - summary.mean;
        summary.mean += surprise / (i + 1);
        squares += surprise * (value - summary.mean);
        summary.low = fmin(summary.low, value);
        summary.high = fmax(summary.high, value);
    }
    summary.deviation = count > 1 ? sqrt(squares / (count - 1)) : NAN;
    return summary;
}

Summary summarize(const double *values, int count) {
    return summarize_differences(values, NULL, count);
}

/* P(|T| <= t) at t = sqrt(freedom) tan(angle). That substitution turns the density into a power of
 * c = cos(angle), and integrating by parts leaves a sum that ends at c^(freedom - 2):
 *
 *   even freedom:  sin(angle) (1 + 1/2 c^2 + (1*3)/(2*4) c^4 + ...)
 *   odd freedom:   2/pi (angle + sin(angle) (c + 2/3 c^3 + (2*4)/(3*5) c^5 + ...)) */
static double student_coverage(double angle, int freedom) {
    bool odd = freedom % 2;
    double c = cos(angle), term = odd ? c : 1, sum = 0;
    for (int power = odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= c * c * (power + 1) / (power + 2);
    }
    return odd ? 2 / M_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double student_critical(double confidence, int freedom) {
    double low = 0, high = M_PI / 2;
    for (int halving = 0; halving < 64; halving++) {
        double middle = (low + high) / 2;
        if (student_coverage(middle, freedom) < confidence)
            low = middle;
        else
            high = middle;
    }
    return sqrt(freedom) * tan(high);
}

Interval paired_difference(const double *a, const double *b, int count, int comparisons) {
    Summary d = summarize_differences(a, b, count);
    if (count < 2)
        return (Interval){d.mean, NAN, NAN};
    double margin = student_critical(1 - ERROR_RATE / comparisons, count - 1) * d.deviation / sqrt(count);
    return (Interval){d.mean, d.mean - margin, d.mean + margin};
}
