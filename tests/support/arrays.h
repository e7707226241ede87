/* Double-precision arrays for the references, and their comparison with the library's floats. */
#ifndef SUPPORT_ARRAYS_H
#define SUPPORT_ARRAYS_H

#include <stddef.h>
#include <stdint.h>

#include "base/sizes.h"

#define COUNT(table) ((int)COUNT_OF(table))

/* Laid out like a tensor. Ids are whole numbers in it. `at` is NULL for an absent array. */
typedef struct {
    int batch, rows, cols;
    double *at;
} Array;

#define AT(array, b, row, col) (array).at[((size_t)(b) * (array).rows + (row)) * (array).cols + (col)]

static inline size_t array_size(Array array) {
    return (size_t)array.batch * array.rows * array.cols;
}

/* Arrays live on a stack, so that a reference can be written as one expression.
 * arrays_release drops every array made since the mark was taken. */
size_t arrays_mark(void);
void arrays_release(size_t mark);

Array array_zeros(int batch, int rows, int cols);
Array array_like(Array shape);

/* Normal draws that a float holds exactly, and whole numbers in low..high. */
Array array_normal(int batch, int rows, int cols, double deviation, uint64_t seed);
Array array_ids(int batch, int rows, int low, int high, uint64_t seed);

Array array_of_floats(const float *values, int batch, int rows, int cols);
void array_to_floats(Array array, float *values);
void array_to_ids(Array array, int32_t *ids);

/* Copies of a rectangle of every matrix, and of every element times a factor. */
Array array_slice(Array array, int first_row, int rows, int first_col, int cols);
Array array_scaled(Array array, double factor);

/* Each element rounded to the nearest bf16, ties to even. */
Array array_rounded_to_bf16(Array array);

double array_dot(Array x, Array y);
double array_largest(Array array);

/* Fails the test unless every element is finite and within `tolerance` times the largest expected
 * magnitude (or times 1 where all are zero). An expected NaN leaves its element unchecked. */
void assert_close(Array actual, Array expected, double tolerance, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Central differences of `function` by the elements of `x`, which it reads through `context`.
 * Of more than `limit` elements only a seeded sample and the last are taken; the rest are NaN. */
Array finite_differences(double (*function)(const void *context), const void *context, Array x, size_t limit);

/* A seeded whole number in low..high. Advances `state`. */
int draw(uint64_t *state, int low, int high);

#endif
