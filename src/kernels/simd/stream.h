/* The product of a few rows and a view, as in decoding. Each weight is used so seldom that memory sets the
 * pace, so b is read once, in the order in which it lies, and never packed. */
#ifndef KERNELS_SIMD_STREAM_H
#define KERNELS_SIMD_STREAM_H

#include "kernels/simd/widen.h"

enum {
    STREAM_LINES = 4,  /* contiguous rows or columns of b that are read together */
    STREAM_WIDTH = PRODUCT_SCRATCH / STREAMED_ROWS / LANES * LANES
};

/* Line `first` and those after it. Past the last of `count`, that one is repeated. */
ALWAYS_INLINE void find_lines(const char *lines[STREAM_LINES], const void *data, size_t step, size_t first,
                              size_t count) {
    UNROLL for (size_t n = 0; n < STREAM_LINES; n++) lines[n] =
        (const char *)data + MIN(first + n, count - 1) * step;
}

/* The CPU's own prefetcher stops at the end of each page, so the same place in later lines is asked for. */
ALWAYS_INLINE vec stream_load(const char *line, size_t i, size_t step, Storage storage) {
    const char *from = line + i * storage_size(storage);
    __builtin_prefetch((const void *)((uintptr_t)from + STREAM_LINES * step)); // NOLINT(*-int-to-ptr)
    return vec_widen(from, storage);
}

static inline void stream_finish(const Product *p, size_t row, size_t col, float sum) {
    size_t at = row * p->c_step + col;
    p->c[at] = p->scale * sum + (p->addend ? p->addend[at] : 0);
}

/* Columns of b are contiguous: each element of c is a dot product. */
ALWAYS_INLINE void stream_columns(const Product *p, Storage storage) {
    size_t k = p->k, n = p->n, step = p->b_view.col_step * storage_size(storage);
    for (size_t col = 0; col < n; col += STREAM_LINES) {
        const char *lines[STREAM_LINES];
        find_lines(lines, p->b_view.data, step, col, n);
        for (size_t row = 0; row < (size_t)p->m; row++) {
            const float *a = p->a.data + row * p->a.row_step;
            vec sum[STREAM_LINES] = {0};
            size_t i = 0;
            for (; i + LANES <= k; i += LANES) {
                UNROLL for (int j = 0; j < STREAM_LINES; j++) sum[j] =
                    vec_fma(vec_load(a + i), stream_load(lines[j], i, step, storage), sum[j]);
            }
            UNROLL for (size_t j = 0; j < STREAM_LINES; j++) {
                if (i < k)
                    sum[j] = vec_fma(vec_get(a, i, k), vec_get_stored(lines[j], i, k, storage), sum[j]);
                if (col + j < n)
                    stream_finish(p, row, col + j, vec_sum(sum[j]));
            }
        }
    }
}

/* Rows of b are contiguous: each is scaled and added to `sums` [m, STREAM_WIDTH], for columns from `col`. */
ALWAYS_INLINE void stream_rows(const Product *p, size_t col, float *sums, Storage storage) {
    size_t k = p->k, n = MIN(STREAM_WIDTH, p->n - col), step = p->b_view.row_step * storage_size(storage);
    for (size_t row = 0; row < (size_t)p->m; row++)
        memset(sums + row * STREAM_WIDTH, 0, size_round_up(n, LANES) * sizeof *sums);
    for (size_t first = 0; first < k; first += STREAM_LINES) {
        const char *lines[STREAM_LINES];
        find_lines(lines, view_from(p->b_view, 0, col).data, step, first, k);
        for (size_t row = 0; row < (size_t)p->m; row++) {
            vec a[STREAM_LINES];
            UNROLL for (size_t j = 0; j < STREAM_LINES; j++) a[j] =
                vec_fill(first + j < k ? p->a.data[row * p->a.row_step + first + j] : 0);
            for (size_t i = 0; i < n; i += LANES) {
                vec sum = vec_load(sums + row * STREAM_WIDTH + i);
                UNROLL for (int j = 0; j < STREAM_LINES; j++) {
                    vec b = i + LANES <= n ? stream_load(lines[j], i, step, storage)
                                           : vec_get_stored(lines[j], i, n, storage);
                    sum = vec_fma(a[j], b, sum);
                }
                vec_store(sums + row * STREAM_WIDTH + i, sum);
            }
        }
    }
    for (size_t row = 0; row < (size_t)p->m; row++)
        for (size_t i = 0; i < n; i++)
            stream_finish(p, row, col + i, sums[row * STREAM_WIDTH + i]);
}

static void stream(const Product *p, float *scratch) {
    if (p->b_view.row_step == 1)
        FOR_STORAGE(p->b_view.storage, stream_columns, p);
    else
        for (size_t col = 0; col < (size_t)p->n; col += STREAM_WIDTH)
            FOR_STORAGE(p->b_view.storage, stream_rows, p, col, scratch);
}

#endif
