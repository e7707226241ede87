/* AVX2 with FMA and F16C. A 6 x 2 tile takes 12 of the 16 registers. See generic.h for the contracts. */
#ifndef KERNELS_ISA_AVX2_H
#define KERNELS_ISA_AVX2_H

#include <immintrin.h>

enum { LANES = 8, TILE_VECTORS = 2 };
typedef float vec __attribute__((vector_size(32)));

static inline vec vec_fill(float value) {
    return _mm256_set1_ps(value);
}

static inline vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

static inline vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

static inline vec vec_sqrt(vec a) {
    return _mm256_sqrt_ps(a);
}

static inline float vec_sum(vec a) {
    __m128 four = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

static inline __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline vec vec_load_first(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

static inline void vec_store_first(float *to, vec a, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), a);
}

static inline vec vec_load_bf16(const void *from) {
    return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
}

static inline vec vec_load_fp16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

static inline void vec_interleave(vec a, vec b, vec mixed[2]) {
    vec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b); /* within each half */
    mixed[0] = _mm256_permute2f128_ps(low, high, 0x20);
    mixed[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

#endif
