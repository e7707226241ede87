/* What linear attention, additive attention and the gating unit need besides matrix products. */
#ifndef KERNELS_SIMD_MIXERS_H
#define KERNELS_SIMD_MIXERS_H

#include "kernels/simd/vector.h"

static void times(float *y, const float *addend, const float *x, const float *z, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        vec before = addend ? vec_get(addend, i, n) : vec_zero();
        vec_put(y, i, n, vec_fma(vec_get(x, i, n), vec_get(z, i, n), before));
    }
}

/* exp(min(x, 0)) + max(x, 0) */
static void feature_map(float *y, const float *x, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        vec value = vec_get(x, i, n), positive = vec_max(vec_zero(), value);
        vec_put(y, i, n, vec_exp(value - positive) + positive);
    }
}

static void feature_map_backward(float *dx, const float *dy, const float *y, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        vec slope = -vec_max(vec_fill(-1), -vec_get(y, i, n)); /* min(y, 1) */
        vec_add_to(dx, i, n, vec_get(dy, i, n) * slope);
    }
}

static inline vec vec_tanh(vec x) {
    return vec_fma(vec_sigmoid(x + x), vec_fill(2), vec_fill(-1));
}

static void additive_scores(const AdditiveRow *row, float *scores) {
    const size_t n = row->width;
    const float *q = row->q, *k = row->k, *w = row->weight;
    for (size_t j = 0; j < row->keys; j++, k += row->key_step) {
        vec sum = vec_zero();
        for (size_t i = 0; i < n; i += LANES)
            sum = vec_fma(vec_get(w, i, n), vec_tanh(vec_get(q, i, n) + vec_get(k, i, n)), sum);
        scores[j] = vec_sum(sum);
    }
}

static void additive_scores_backward(const AdditiveRow *row, const float *d_scores, float *d_q, float *d_k,
                                     float *d_weight) {
    const size_t n = row->width;
    const float *q = row->q, *k = row->k, *w = row->weight;
    for (size_t j = 0; j < row->keys; j++, k += row->key_step, d_k += row->key_step) {
        const vec incoming = vec_fill(d_scores[j]);
        for (size_t i = 0; i < n; i += LANES) {
            vec t = vec_tanh(vec_get(q, i, n) + vec_get(k, i, n));
            vec d_sum = incoming * vec_get(w, i, n) * vec_fma(-t, t, vec_fill(1));
            vec_add_to(d_weight, i, n, incoming * t);
            vec_add_to(d_q, i, n, d_sum);
            vec_add_to(d_k, i, n, d_sum);
        }
    }
}

#endif
