/* Arithmetic on sizes. Sums and products stick at SIZE_MAX instead of wrapping, and no allocation
 * of that size succeeds, so a whole formula needs one check at its end. */
#ifndef BASE_SIZES_H
#define BASE_SIZES_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_round_up(size_t size, size_t unit) {
    return size_add(size, (unit - size % unit) % unit);
}

/* How many pieces of `unit` cover `count`. */
static inline int divide_up(int count, int unit) {
    return count / unit + (count % unit != 0);
}

#endif
