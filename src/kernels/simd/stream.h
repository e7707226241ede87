/* The product of a few rows and a view, as in decoding. Each weight is used so seldom that memory sets the
 * pace, so b is read once, in the order in which it lies, and never packed.
 *
 * A line is a row or a column of b, whichever is contiguous. The lines are cut into a few stripes, which are
 * read side by side: a core gets more from memory when it asks in several places at once. */
#ifndef KERNELS_SIMD_STREAM_H
#define KERNELS_SIMD_STREAM_H

#include "kernels/simd/widen.h"

enum {
    STRIPES = 8,
    STREAM_AHEAD = 512, /* bytes */
    STREAM_WIDTH = PRODUCT_SCRATCH / STREAMED_ROWS / LANES * LANES
};

/* Line `first` of each stripe of `height` lines. Where there is no such line, the last stands in for it. */
ALWAYS_INLINE void find_lines(const char *lines[STRIPES], const char *data, size_t step, size_t first,
                              size_t height, size_t count) {
    UNROLL for (size_t j = 0; j < STRIPES; j++) lines[j] = data + MIN(first + j * height, count - 1) * step;
}

/* The CPU's own prefetcher stops at the end of each page. This one may point past the end of b. */
ALWAYS_INLINE vec stream_load(const char *line, size_t i, size_t ahead, Storage storage) {
    const char *from = line + i * storage_size(storage);
    __builtin_prefetch((const void *)((uintptr_t)from + ahead)); // NOLINT(performance-no-int-to-ptr)
    return vec_widen(from, storage);
}

static inline void stream_finish(const Product *p, size_t row, size_t col, float sum) {
    size_t at = row * p->c_step + col;
    p->c[at] = p->scale * sum + (p->addend ? p->addend[at] : 0);
}

/* The lines are columns: each element of c is a dot product. */
ALWAYS_INLINE void stream_columns(const Product *p, Storage storage) {
    size_t k = p->k, n = p->n, height = divide_up(p->n, STRIPES);
    for (size_t first = 0; first < height; first++) {
        const char *lines[STRIPES];
        find_lines(lines, p->b_view.data, p->b_view.col_step * storage_size(storage), first, height, n);
        for (size_t row = 0; row < (size_t)p->m; row++) {
            const float *a = p->a.data + row * p->a.row_step;
            vec sum[STRIPES];
            UNROLL for (int j = 0; j < STRIPES; j++) sum[j] = vec_zero();
            size_t i = 0;
            for (; i + LANES <= k; i += LANES) {
                UNROLL for (int j = 0; j < STRIPES; j++) sum[j] =
                    vec_fma(vec_load(a + i), stream_load(lines[j], i, STREAM_AHEAD, storage), sum[j]);
            }
            UNROLL for (size_t j = 0; j < STRIPES; j++) {
                if (i < k)
                    sum[j] = vec_fma(vec_get(a, i, k), vec_get_stored(lines[j], i, k, storage), sum[j]);
                if (first + j * height < n)
                    stream_finish(p, row, first + j * height, vec_sum(sum[j]));
            }
        }
    }
}

/* The lines are rows: from column `col` on, each is scaled and added to `sums` [m, STREAM_WIDTH]. */
ALWAYS_INLINE void stream_rows(const Product *p, size_t col, float *sums, Storage storage) {
    size_t k = p->k, n = MIN(STREAM_WIDTH, p->n - col), height = divide_up(p->k, STRIPES);
    size_t step = p->b_view.row_step * storage_size(storage);
    for (size_t row = 0; row < (size_t)p->m; row++)
        memset(sums + row * STREAM_WIDTH, 0, size_round_up(n, LANES) * sizeof *sums);
    for (size_t first = 0; first < height; first++) {
        const char *lines[STRIPES];
        find_lines(lines, view_from(p->b_view, 0, col).data, step, first, height, k);
        for (size_t row = 0; row < (size_t)p->m; row++) {
            const float *a_row = p->a.data + row * p->a.row_step;
            vec a[STRIPES];
            UNROLL for (size_t j = 0; j < STRIPES; j++) a[j] =
                vec_fill(first + j * height < k ? a_row[first + j * height] : 0);
            for (size_t i = 0; i < n; i += LANES) {
                vec sum = vec_load(sums + row * STREAM_WIDTH + i);
                UNROLL for (int j = 0; j < STRIPES; j++) {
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
