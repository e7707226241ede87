/* Copying operands into the order in which the product's register tile reads them. */
#ifndef KERNELS_SIMD_PACK_H
#define KERNELS_SIMD_PACK_H

#include "kernels/simd/bf16.h"
#include "kernels/simd/widen.h"

enum { TILE_ROWS = 6, PANEL_WIDTH = TILE_VECTORS * LANES };

/* Rows this many floats apart fight over a few cache sets, which L1 bears for only so many of them. */
enum { LONG_STRIDE = 128, FEW_ROWS = 96 };

typedef float Quad __attribute__((vector_size(16)));

/* Two rounds of interleaving, which compilers turn into eight shuffles on any target. */
static inline void transpose_4x4(const float *from, size_t from_step, float *to, size_t to_step) {
    Quad row[4], mixed[4];
    UNROLL for (int i = 0; i < 4; i++) memcpy(&row[i], from + i * from_step, sizeof(Quad));
    UNROLL for (int round = 0; round < 2; round++) {
        UNROLL for (size_t i = 0; i < 2; i++) {
            mixed[2 * i] = (Quad){row[i][0], row[i + 2][0], row[i][1], row[i + 2][1]};
            mixed[2 * i + 1] = (Quad){row[i][2], row[i + 2][2], row[i][3], row[i + 2][3]};
        }
        UNROLL for (int i = 0; i < 4; i++) row[i] = mixed[i];
    }
    UNROLL for (int i = 0; i < 4; i++) memcpy(to + i * to_step, &row[i], sizeof(Quad));
}

static void transpose(const float *from, size_t from_step, int rows, int cols, float *to, size_t to_step) {
    int whole_rows = rows & ~3, whole_cols = cols & ~3;
    for (int i = 0; i < whole_rows; i += 4)
        for (int j = 0; j < whole_cols; j += 4)
            transpose_4x4(from + i * from_step + j, from_step, to + j * to_step + i, to_step);
    for (int i = whole_cols < cols ? 0 : whole_rows; i < rows; i++)
        for (int j = i < whole_rows ? whole_cols : 0; j < cols; j++)
            to[j * to_step + i] = from[i * from_step + j];
}

/* k floats in a row -> (k + 1) / 2 pairs. Writes whole vectors. */
static inline void pair_along_row(const float *row, size_t k, float *pairs) {
    for (size_t i = 0; i < k; i += (size_t)2 * LANES) {
        vec second = i + LANES < k ? vec_get(row, i + LANES, k) : vec_zero();
        vec_store(pairs + i / 2, bf16_pair_neighbours(vec_get(row, i, k), second));
    }
}

/* from [k, cols] -> rows `to_step` apart, or in bf16 pairs of rows. Writes whole vectors. */
ALWAYS_INLINE void pack_rows(const float *from, size_t from_step, int k, size_t cols, Precision precision,
                             float *to, size_t to_step) {
    for (int i = 0; i < k; i += values_a_lane(precision), to += to_step) {
        const float *row = from + i * from_step;
        _Pragma("GCC unroll 4") for (size_t j = 0; j < cols; j += LANES) {
            vec values = vec_get(row, j, cols);
            if (precision == PRECISION_BF16)
                values = bf16_pair(values, i + 1 < k ? vec_get(row + from_step, j, cols) : vec_zero());
            vec_store(to + j, values);
        }
    }
}

/* The same from columns that are contiguous in k: pair a stretch of each, then transpose the pairs. */
static void pack_columns_bf16(const float *from, size_t from_step, int k, int cols, float *panel) {
    enum { STRETCH = 32 };
    float pairs[PANEL_WIDTH * STRETCH];
    for (int i = 0; i < k; i += 2 * STRETCH) {
        int length = MIN(2 * STRETCH, k - i);
        for (size_t j = 0; j < (size_t)cols; j++)
            pair_along_row(from + j * from_step + i, length, pairs + j * STRETCH);
        transpose(pairs, STRETCH, cols, panel_depth(length, true), panel + (size_t)i / 2 * PANEL_WIDTH,
                  PANEL_WIDTH);
    }
}

static void pack_panels(Matrix b, int k, int n, Precision precision, float *panels) {
    size_t panel_size = (size_t)panel_depth(k, precision) * PANEL_WIDTH;
    for (int j = 0; j < n; j += PANEL_WIDTH, panels += panel_size) {
        int cols = MIN(PANEL_WIDTH, n - j);
        const float *from = matrix_from(b, 0, j).data;
        if (cols < PANEL_WIDTH)
            memset(panels, 0, panel_size * sizeof(float));
        if (b.col_step == 1 && cols == PANEL_WIDTH && precision == PRECISION_FP32)
            pack_rows(from, b.row_step, k, PANEL_WIDTH, false, panels, PANEL_WIDTH);
        else if (b.col_step == 1)
            pack_rows(from, b.row_step, k, cols, precision, panels, PANEL_WIDTH);
        else if (precision == PRECISION_BF16)
            pack_columns_bf16(from, b.col_step, k, cols, panels);
        else
            transpose(from, b.col_step, cols, k, panels, PANEL_WIDTH);
    }
}

/* The same from a view. To be paired, a stretch of its rows is widened first. */
static void pack_view(View b, int k, int n, Precision precision, float *panels) {
    enum { STRETCH = 64 };
    size_t panel_size = (size_t)panel_depth(k, precision) * PANEL_WIDTH;
    for (int j = 0; j < n; j += PANEL_WIDTH, panels += panel_size) {
        int cols = MIN(PANEL_WIDTH, n - j);
        if (cols < PANEL_WIDTH)
            memset(panels, 0, panel_size * sizeof(float));
        if (precision == PRECISION_FP32)
            widen(view_from(b, 0, j), k, cols, panels, PANEL_WIDTH);
        for (int i = 0; precision == PRECISION_BF16 && i < k; i += STRETCH) {
            float wide[STRETCH * PANEL_WIDTH];
            widen(view_from(b, i, j), MIN(STRETCH, k - i), cols, wide, PANEL_WIDTH);
            pack_rows(wide, PANEL_WIDTH, MIN(STRETCH, k - i), cols, PRECISION_BF16,
                      panels + (size_t)i / 2 * PANEL_WIDTH, PANEL_WIDTH);
        }
    }
}

/* a [rows, k] as the tile reads it: in place where that is as fast, and otherwise copied to `to`, which has
 * room for its rows padded to whole vectors, and for one vector more. */
static Matrix pack_band(Matrix a, int rows, int k, Precision precision, float *to) {
    if (precision == PRECISION_FP32 && (a.col_step < LONG_STRIDE || k <= FEW_ROWS))
        return a;
    if (a.row_step == 1) {
        if (rows == PRODUCT_BAND && precision == PRECISION_BF16)
            pack_rows(a.data, a.col_step, k, PRODUCT_BAND, true, to, PRODUCT_BAND);
        else if (rows == PRODUCT_BAND)
            pack_rows(a.data, a.col_step, k, PRODUCT_BAND, false, to, PRODUCT_BAND);
        else
            pack_rows(a.data, a.col_step, k, rows, precision, to, rows);
        return (Matrix){to, 1, rows};
    }
    size_t step = size_round_up(panel_depth(k, true), LANES);
    for (size_t i = 0; i < (size_t)rows; i++)
        pair_along_row(a.data + i * a.row_step, k, to + i * step);
    return matrix_rows(to, step);
}

#endif
