/* Reading a view: its elements become floats as they are loaded into registers. */
#ifndef KERNELS_SIMD_WIDEN_H
#define KERNELS_SIMD_WIDEN_H

#include "kernels/simd/vector.h"

/* Calls `function` with the storage as a last argument that is constant, so each gets a loop of its own. */
#define FOR_STORAGE(storage, function, ...)                                                                  \
    ((storage) == STORAGE_BF16   ? function(__VA_ARGS__, STORAGE_BF16)                                       \
     : (storage) == STORAGE_FP16 ? function(__VA_ARGS__, STORAGE_FP16)                                       \
                                 : function(__VA_ARGS__, STORAGE_FP32))

ALWAYS_INLINE vec vec_widen(const char *from, Storage storage) {
    if (storage != STORAGE_FP32)
        return storage == STORAGE_BF16 ? vec_load_bf16(from) : vec_load_fp16(from);
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}

static __attribute__((noinline)) vec vec_widen_first(const char *from, size_t count, Storage storage) {
    char padded[sizeof(vec)] = {0};
    memcpy(padded, from, count * storage_size(storage));
    return vec_widen(padded, storage);
}

/* vec_get for stored elements. */
ALWAYS_INLINE vec vec_get_stored(const char *array, size_t i, size_t n, Storage storage) {
    const char *from = array + i * storage_size(storage);
    return __builtin_expect(i + LANES <= n, 1) ? vec_widen(from, storage)
                                               : vec_widen_first(from, n - i, storage);
}

/* Interleaving row i with row i + LANES / 2 rotates the bits of an element's (row, lane) by one place, so
 * log2(LANES) rounds exchange row and lane. */
ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    UNROLL for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec mixed[LANES];
        UNROLL for (size_t i = 0; i < LANES / 2; i++)
            vec_interleave(rows[i], rows[i + LANES / 2], &mixed[2 * i]);
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
}

ALWAYS_INLINE void widen_rows(View from, size_t rows, size_t cols, float *to, size_t to_step,
                              Storage storage) {
    for (size_t i = 0; i < rows; i++) {
        const char *row = (const char *)from.data + i * from.row_step * storage_size(storage);
        for (size_t j = 0; j < cols; j += LANES)
            vec_put(to + i * to_step, j, cols, vec_get_stored(row, j, cols, storage));
    }
}

/* Where columns are contiguous, squares of LANES are transposed in registers, and the edges go singly. */
ALWAYS_INLINE void widen_columns(View from, size_t rows, size_t cols, float *to, size_t to_step,
                                 Storage storage) {
    size_t size = storage_size(storage), step = from.col_step * size;
    size_t whole_rows = rows / LANES * LANES, whole_cols = cols / LANES * LANES;
    const char *data = from.data;
    for (size_t j = 0; j < whole_cols; j += LANES)
        for (size_t i = 0; i < whole_rows; i += LANES) {
            vec square[LANES];
            UNROLL for (size_t n = 0; n < LANES; n++) square[n] =
                vec_widen(data + (j + n) * step + i * size, storage);
            vec_transpose(square);
            UNROLL for (size_t n = 0; n < LANES; n++) vec_store(to + (i + n) * to_step + j, square[n]);
        }
    for (size_t j = 0; j < cols; j++)
        for (size_t i = j < whole_cols ? whole_rows : 0; i < rows; i += LANES) {
            vec part = vec_get_stored(data + j * step, i, rows, storage);
            for (size_t n = 0; n < MIN(LANES, rows - i); n++)
                to[(i + n) * to_step + j] = part[n];
        }
}

static void widen(View from, int rows, int cols, float *to, size_t to_step) {
    if (from.col_step == 1)
        FOR_STORAGE(from.storage, widen_rows, from, rows, cols, to, to_step);
    else
        FOR_STORAGE(from.storage, widen_columns, from, rows, cols, to, to_step);
}

#endif
