/* Kernels that work along a row: sums, softmax, norms and rotations. */
#ifndef KERNELS_SIMD_ROWS_H
#define KERNELS_SIMD_ROWS_H

#include "kernels/simd/vector.h"

/* Which lanes of the vector at index i lie within an array of n. */
static inline ivec lanes_within(size_t i, size_t n) {
    return (ivec)(ivec_count_from(0) < (int32_t)MIN(n - i, LANES));
}

static inline float dot(const float *x, const float *z, size_t n) {
    vec even = vec_zero(), odd = vec_zero();
    size_t i = 0;
    for (; i + (size_t)2 * LANES <= n; i += (size_t)2 * LANES) {
        even = vec_fma(vec_load(x + i), vec_load(z + i), even);
        odd = vec_fma(vec_load(x + i + LANES), vec_load(z + i + LANES), odd);
    }
    for (; i < n; i += LANES)
        even = vec_fma(vec_get(x, i, n), vec_get(z, i, n), even);
    return vec_sum(even + odd);
}

static inline float row_max(const float *x, size_t n) {
    vec most = vec_fill(-INFINITY);
    for (size_t i = 0; i < n; i += LANES)
        most = vec_max(most, vec_select(lanes_within(i, n), vec_get(x, i, n), most));
    float result = most[0];
    for (int i = 1; i < LANES; i++)
        result = MAX(result, most[i]);
    return result;
}

/* y = exp(x - offset). Returns the sum of y. */
static inline float row_exp(float *y, const float *x, size_t n, float offset) {
    vec sum = vec_zero();
    for (size_t i = 0; i < n; i += LANES) {
        vec power = vec_where(lanes_within(i, n), vec_exp(vec_get(x, i, n) - offset));
        vec_put(y, i, n, power);
        sum += power;
    }
    return vec_sum(sum);
}

static inline void row_scale(float *y, const float *x, size_t n, float scale) {
    for (size_t i = 0; i < n; i += LANES)
        vec_put(y, i, n, scale * vec_get(x, i, n));
}

static float softmax(float *y, const float *x, size_t n) {
    float most = row_max(x, n), sum = row_exp(y, x, n, most);
    row_scale(y, y, n, 1 / sum);
    return most + logf(sum);
}

static void softmax_backward(float *dx, const float *dy, const float *y, size_t n) {
    float expected = dot(dy, y, n);
    for (size_t i = 0; i < n; i += LANES)
        vec_add_to(dx, i, n, vec_get(y, i, n) * (vec_get(dy, i, n) - expected));
}

static inline float row_mean(const float *x, size_t n) {
    vec sum = vec_zero();
    for (size_t i = 0; i < n; i += LANES)
        sum += vec_get(x, i, n);
    return vec_sum(sum) / (float)n;
}

static inline float row_variance(const float *x, size_t n, float mean) {
    vec sum = vec_zero();
    for (size_t i = 0; i < n; i += LANES) {
        vec centred = vec_where(lanes_within(i, n), vec_get(x, i, n) - mean);
        sum = vec_fma(centred, centred, sum);
    }
    return vec_sum(sum) / (float)n;
}

/* A row's statistics are one long chain of dependent operations. Taking those of several rows before
 * using any lets the core overlap the chains. */
static void norm(const NormRows *rows, float *y) {
    enum { ROWS_AT_ONCE = 16 };
    const size_t n = rows->width;
    const float *gain = rows->gain;
    for (size_t first = 0; first < rows->rows; first += ROWS_AT_ONCE) {
        size_t end = MIN(first + ROWS_AT_ONCE, rows->rows);
        for (size_t row = first; row < end; row++) {
            const float *x = rows->x + row * n;
            float mean = rows->centre ? row_mean(x, n) : 0;
            float variance = rows->centre ? row_variance(x, n, mean) : dot(x, x, n) / (float)n;
            rows->statistics[2 * row] = mean;
            rows->statistics[2 * row + 1] = 1 / sqrtf(variance + rows->epsilon);
        }
        for (size_t row = first; row < end; row++) {
            const float *x = rows->x + row * n;
            float mean = rows->statistics[2 * row], reciprocal = rows->statistics[2 * row + 1];
            for (size_t i = 0; i < n; i += LANES)
                vec_put(y + row * n, i, n, (vec_get(x, i, n) - mean) * reciprocal * vec_get(gain, i, n));
        }
    }
}

static void norm_backward(const NormRows *rows, const float *dy, float *dx, float *d_gain) {
    const size_t n = rows->width;
    const float *x = rows->x, *gain = rows->gain, share = 1 / (float)n;
    for (size_t row = 0; row < rows->rows; row++, x += n, dy += n, dx += n) {
        float mean = rows->statistics[2 * row], reciprocal = rows->statistics[2 * row + 1];
        vec sum = vec_zero(), weighted_sum = vec_zero();
        for (size_t i = 0; i < n; i += LANES) {
            vec normal = (vec_get(x, i, n) - mean) * reciprocal, incoming = vec_get(dy, i, n);
            vec d_normal = incoming * vec_get(gain, i, n);
            vec_add_to(d_gain, i, n, incoming * normal);
            sum += d_normal;
            weighted_sum = vec_fma(d_normal, normal, weighted_sum);
        }
        float along_ones = rows->centre ? vec_sum(sum) * share : 0;
        float along_x = vec_sum(weighted_sum) * share * reciprocal;
        for (size_t i = 0; i < n; i += LANES) {
            vec d_normal = vec_get(dy, i, n) * vec_get(gain, i, n);
            vec_add_to(dx, i, n, reciprocal * (d_normal - along_ones - (vec_get(x, i, n) - mean) * along_x));
        }
    }
}

static void rotate(float *y, const float *addend, const float *x, int heads, size_t half, const float *turn,
                   float direction) {
    for (size_t i = 0; i < half; i += LANES) {
        vec cosine = vec_get(turn, i, half), sine = direction * vec_get(turn + half, i, half);
        for (size_t low = 0; low < 2 * half * heads; low += 2 * half) {
            size_t high = low + half;
            vec a = vec_get(x + low, i, half), b = vec_get(x + high, i, half);
            vec turned_a = a * cosine - b * sine, turned_b = a * sine + b * cosine;
            vec_put(y + low, i, half, addend ? turned_a + vec_get(addend + low, i, half) : turned_a);
            vec_put(y + high, i, half, addend ? turned_b + vec_get(addend + high, i, half) : turned_b);
        }
    }
}

#endif
