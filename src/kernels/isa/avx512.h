/* AVX-512. A 6 x 4 tile takes 24 of the 32 registers. See generic.h for the contracts. */
#ifndef KERNELS_ISA_AVX512_H
#define KERNELS_ISA_AVX512_H

#include <immintrin.h>

enum { LANES = 16, TILE_VECTORS = 4 };
typedef float vec __attribute__((vector_size(64)));

static inline vec vec_fill(float value) {
    return _mm512_set1_ps(value);
}

static inline vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

static inline vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

static inline vec vec_sqrt(vec a) {
    return _mm512_sqrt_ps(a);
}

static inline float vec_sum(vec a) {
    return _mm512_reduce_add_ps(a);
}

static inline vec vec_load_first(const float *from, int count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

static inline void vec_store_first(float *to, vec a, int count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), a);
}

static inline vec vec_load_bf16(const void *from) {
    return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
}

static inline vec vec_load_fp16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

static inline void vec_interleave(vec a, vec b, vec mixed[2]) {
    typedef int Places __attribute__((vector_size(64)));
    const Places in_turns = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    mixed[0] = _mm512_permutex2var_ps(a, (__m512i)in_turns, b);
    mixed[1] = _mm512_permutex2var_ps(a, (__m512i)(in_turns + LANES / 2), b);
}

/* simd/bf16.h gives these three their contracts, and emulates them for the other sets. */
#ifdef NATIVE_BF16
static inline vec bf16_dot(vec a, vec b, vec sum) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

static inline vec bf16_pair_neighbours(vec first, vec second) {
    return (vec)_mm512_cvtne2ps_pbh(second, first);
}

static inline vec bf16_pair(vec low, vec high) {
    typedef short Halves __attribute__((vector_size(64)));
    const Halves in_turns = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                             8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    return (vec)_mm512_permutexvar_epi16((__m512i)in_turns, (__m512i)bf16_pair_neighbours(low, high));
}
#endif

#endif
