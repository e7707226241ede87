/* Any CPU: four lanes in the compiler's own vector type, which it maps to SSE2 or to scalars.
 *
 * Each header in this folder defines the same things: `vec` of LANES floats, the width of the
 * product's register tile, and the few operations that C's operators do not give. */
#ifndef KERNELS_ISA_GENERIC_H
#define KERNELS_ISA_GENERIC_H

#include <math.h>

enum { LANES = 4, TILE_VECTORS = 2 };
typedef float vec __attribute__((vector_size(16)));

static inline vec vec_fill(float value) {
    return (vec){value, value, value, value};
}

/* a * b + c */
static inline vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

/* Where b is NaN, so is the result. */
static inline vec vec_max(vec a, vec b) {
    for (int i = 0; i < LANES; i++)
        b[i] = a[i] > b[i] ? a[i] : b[i];
    return b;
}

static inline vec vec_sqrt(vec a) {
    return (vec){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

static inline float vec_sum(vec a) {
    return (a[0] + a[2]) + (a[1] + a[3]);
}

/* The first `count` lanes, 0 < count < LANES, touching no memory past them. The rest load as zeros. */
static inline vec vec_load_first(const float *from, int count) {
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static inline void vec_store_first(float *to, vec a, int count) {
    for (int i = 0; i < count; i++)
        to[i] = a[i];
}

#endif
