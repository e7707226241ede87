#include "support/arrays.h"

#include <check.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"

enum { STACK_DOUBLES = 1 << 24 };
static double stack[STACK_DOUBLES];
static size_t stack_used;

size_t arrays_mark(void) {
    return stack_used;
}

void arrays_release(size_t mark) {
    stack_used = mark;
}

Array array_zeros(int batch, int rows, int cols) {
    Array array = {batch, rows, cols, stack + stack_used};
    if (array_size(array) > STACK_DOUBLES - stack_used)
        ck_abort_msg("the stack of arrays is full; call arrays_release in loops");
    stack_used += array_size(array);
    memset(array.at, 0, array_size(array) * sizeof(double));
    return array;
}

Array array_like(Array shape) {
    return array_zeros(shape.batch, shape.rows, shape.cols);
}

Array array_normal(int batch, int rows, int cols, double deviation, uint64_t seed) {
    Array array = array_zeros(batch, rows, cols);
    uint64_t stream = random_stream(seed, "test values");
    for (size_t i = 0; i < array_size(array); i++)
        array.at[i] = (float)(deviation * random_normal(stream, i));
    return array;
}

int draw(uint64_t *state, int low, int high) {
    *state = random_bits(*state, 0);
    return low + (int)(*state % (uint64_t)(high - low + 1));
}

Array array_ids(int batch, int rows, int low, int high, uint64_t seed) {
    Array array = array_zeros(batch, rows, 1);
    for (size_t i = 0; i < array_size(array); i++)
        array.at[i] = draw(&seed, low, high);
    return array;
}

Array array_of_floats(const float *values, int batch, int rows, int cols) {
    if (!values)
        ck_abort_msg("a tensor [%d, %d, %d] has no memory to read", batch, rows, cols);
    Array array = array_zeros(batch, rows, cols);
    for (size_t i = 0; values && i < array_size(array); i++)
        array.at[i] = values[i];
    return array;
}

void array_to_floats(Array array, float *values) {
    for (size_t i = 0; i < array_size(array); i++)
        values[i] = (float)array.at[i];
}

void array_to_ids(Array array, int32_t *ids) {
    for (size_t i = 0; i < array_size(array); i++)
        ids[i] = (int32_t)array.at[i];
}

Array array_slice(Array array, int first_row, int rows, int first_col, int cols) {
    Array slice = array_zeros(array.batch, rows, cols);
    for (int b = 0; b < array.batch; b++)
        for (int row = 0; row < rows; row++)
            for (int col = 0; col < cols; col++)
                AT(slice, b, row, col) = AT(array, b, first_row + row, first_col + col);
    return slice;
}

Array array_scaled(Array array, double factor) {
    Array scaled = array_like(array);
    for (size_t i = 0; i < array_size(array); i++)
        scaled.at[i] = factor * array.at[i];
    return scaled;
}

/* A bf16 has eight significant bits. */
Array array_rounded_to_bf16(Array array) {
    Array rounded = array_like(array);
    for (size_t i = 0; i < array_size(array); i++) {
        int exponent;
        double fraction = frexp(array.at[i], &exponent);
        rounded.at[i] = ldexp(nearbyint(fraction * 256) / 256, exponent);
    }
    return rounded;
}

double array_dot(Array x, Array y) {
    double sum = 0;
    for (size_t i = 0; i < array_size(x); i++)
        sum += x.at[i] * y.at[i];
    return sum;
}

double array_largest(Array array) {
    double largest = 0;
    for (size_t i = 0; i < array_size(array); i++)
        if (fabs(array.at[i]) > largest)
            largest = fabs(array.at[i]);
    return largest;
}

void assert_close(Array actual, Array expected, double tolerance, const char *format, ...) {
    char what[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    if (actual.batch != expected.batch || actual.rows != expected.rows || actual.cols != expected.cols)
        ck_abort_msg("%s: shape [%d, %d, %d], expected [%d, %d, %d]", what, actual.batch, actual.rows,
                     actual.cols, expected.batch, expected.rows, expected.cols);

    const double noise_of_differences = 1e-8;
    double largest = array_largest(expected);
    double allowed = tolerance * (largest > noise_of_differences ? largest : 1);
    size_t checked = 0;
    for (size_t i = 0; i < array_size(expected); i++) {
        checked += !isnan(expected.at[i]);
        if (!isfinite(actual.at[i]) || fabs(actual.at[i] - expected.at[i]) > allowed)
            ck_abort_msg("%s: [%zu, %zu, %zu] is %.9g, expected %.9g within %.3g", what,
                         i / actual.cols / actual.rows, i / actual.cols % actual.rows, i % actual.cols,
                         actual.at[i], expected.at[i], allowed);
    }
    if (checked == 0)
        ck_abort_msg("%s: the reference holds no number", what);
}

Array finite_differences(double (*function)(const void *context), const void *context, Array x,
                         size_t limit) {
    const double step = 1e-6;
    Array slopes = array_like(x);
    size_t size = array_size(x), mark = arrays_mark();
    for (size_t i = 0; i < size; i++) {
        if (i + 1 < size && random_bits(size, i) % size >= limit) {
            slopes.at[i] = NAN;
            continue;
        }
        double middle = x.at[i];
        x.at[i] = middle + step;
        double above = function(context);
        x.at[i] = middle - step;
        double below = function(context);
        x.at[i] = middle;
        slopes.at[i] = (above - below) / (2 * step);
        if (!isfinite(slopes.at[i]))
            ck_abort_msg("the reference is not finite near element %zu", i);
        arrays_release(mark);
    }
    return slopes;
}
