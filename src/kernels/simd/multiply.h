/* The matrix product, from the inside out:
 *
 *   tile    6 x PANEL_WIDTH sums held in registers; each step of k broadcasts 6 values of a and
 *           multiplies them by one row of a panel of b
 *   sliver  those 6 rows of a, which stay in L1, against each panel of a block of b
 *   band    a few slivers, packed together
 *   block   as much of b as stays in L2, against every band of a */
#ifndef KERNELS_SIMD_MULTIPLY_H
#define KERNELS_SIMD_MULTIPLY_H

#include "kernels/simd/pack.h"

/* A lone row fills too few registers to hide the latency of a multiply-add, so the matrix-vector
 * tile spans several panels. */
enum { ROW_VECTORS = 8, ROW_WIDTH = ROW_VECTORS * LANES };

/* A view comes from main memory, so its next block is fetched bit by bit while this one is multiplied. The
 * block is `lines` runs of `length` bytes, `step` apart. */
typedef struct {
    const char *line;
    size_t step, length, at;
    int lines;
    int share; /* cache lines for each tile to fetch */
} Ahead;

static inline Ahead ahead_of(View block, int rows, int cols, int tiles) {
    int size = (int)storage_size(block.storage), lines = block.col_step == 1 ? rows : cols;
    int length = (rows + cols - lines) * size + CACHE_LINE - 1; /* it may start anywhere in a cache line */
    return (Ahead){.line = block.data,
                   .step = MAX(block.row_step, block.col_step) * size,
                   .length = length,
                   .lines = lines,
                   .share = divide_up(lines * divide_up(length, CACHE_LINE), tiles)};
}

static inline void fetch_share(Ahead *ahead) {
    for (int i = 0; i < ahead->share && ahead->lines; i++) {
        __builtin_prefetch(ahead->line + ahead->at, 0, 2); /* as far as L2 */
        if ((ahead->at += CACHE_LINE) >= ahead->length) {
            ahead->at = 0;
            ahead->line += --ahead->lines ? ahead->step : 0;
        }
    }
}

typedef struct {
    Matrix a;
    int depth, cols;
    const float *b;
    size_t b_step, panel_step; /* between rows of b, and between its panels */
    float *c;
    const float *addend;
    size_t c_step;
    float scale;
    Ahead *ahead; /* or NULL */
} Sliver;

ALWAYS_INLINE vec multiply_add(vec a, vec b, vec sum, Precision precision) {
    return precision == PRECISION_BF16 ? bf16_dot(a, b, sum) : vec_fma(a, b, sum);
}

/* Columns `col` to col + cols of a sliver. `rows`, `vectors` and `precision` are constants. */
ALWAYS_INLINE void multiply_tile(const Sliver *sliver, int col, size_t cols, int rows, int vectors,
                                 Precision precision) {
    const float *a = sliver->a.data, *b = sliver->b + col / PANEL_WIDTH * sliver->panel_step;
    const size_t a_row = sliver->a.row_step, a_step = sliver->a.col_step, b_step = sliver->b_step;
    const size_t c_step = sliver->c_step, panel_step = sliver->panel_step;
    float *c = sliver->c + col;
    const float *addend = sliver->addend ? sliver->addend + col : NULL;
    vec sum[TILE_ROWS][ROW_VECTORS];
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int j = 0; j < vectors; j++) {
            sum[i][j] = vec_zero();
            if (j * LANES % 16 == 0)
                __builtin_prefetch(c + i * c_step + (size_t)j * LANES, 1);
        }
    }
    _Pragma("GCC unroll 2") for (int left = sliver->depth; left > 0; left--, a += a_step, b += b_step) {
        vec b_row[ROW_VECTORS];
        UNROLL for (int j = 0; j < vectors; j++) b_row[j] =
            vec_load(b + j / TILE_VECTORS * panel_step + (size_t)j % TILE_VECTORS * LANES);
        UNROLL for (int i = 0; i < rows; i++) {
            vec a_value = vec_fill(a[i * a_row]);
            UNROLL for (int j = 0; j < vectors; j++) sum[i][j] =
                multiply_add(a_value, b_row[j], sum[i][j], precision);
        }
    }
    const vec scale = vec_fill(sliver->scale);
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int j = 0; j < vectors; j++) {
            size_t at = (size_t)j * LANES, end = j + 1 < vectors ? at + LANES : cols;
            vec before = addend ? vec_get(addend + i * c_step, at, end) : vec_zero();
            vec_put(c + i * c_step, at, end, vec_fma(sum[i][j], scale, before));
        }
    }
}

ALWAYS_INLINE void multiply_sliver(const Sliver *sliver, int col, int rows, Precision precision) {
    for (; rows == 1 && col + ROW_WIDTH <= sliver->cols; col += ROW_WIDTH)
        multiply_tile(sliver, col, ROW_WIDTH, 1, ROW_VECTORS, precision);
    for (; col + PANEL_WIDTH <= sliver->cols; col += PANEL_WIDTH) {
        if (sliver->ahead)
            fetch_share(sliver->ahead);
        multiply_tile(sliver, col, PANEL_WIDTH, rows, TILE_VECTORS, precision);
    }
    int cols = sliver->cols - col;
    UNROLL for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (cols > (vectors - 1) * LANES && cols <= vectors * LANES)
            multiply_tile(sliver, col, cols, rows, vectors, precision);
    }
}

/* The heights that are compiled. 8 rows go as 4 + 4, since a tile of 2 runs at half speed. */
static inline int sliver_height(int rows_left) {
    if (rows_left >= TILE_ROWS && rows_left != 8)
        return TILE_ROWS;
    return rows_left >= 4 ? 4 : MIN(rows_left, 2);
}

ALWAYS_INLINE void multiply_any_height(const Sliver *sliver, int col, int rows, Precision precision) {
    if (rows == TILE_ROWS)
        multiply_sliver(sliver, col, TILE_ROWS, precision);
    else if (rows == 4)
        multiply_sliver(sliver, col, 4, precision);
    else if (rows == 2)
        multiply_sliver(sliver, col, 2, precision);
    else
        multiply_sliver(sliver, col, 1, precision);
}

static __attribute__((noinline)) void multiply_sliver_fp32(const Sliver *sliver, int col, int rows) {
    multiply_any_height(sliver, col, rows, PRECISION_FP32);
}

static __attribute__((noinline)) void multiply_sliver_bf16(const Sliver *sliver, int col, int rows) {
    multiply_any_height(sliver, col, rows, PRECISION_BF16);
}

/* `rows` rows, from the sliver `top` down. Row i needs no column before `diagonal` + i. */
static inline void multiply_band(const Sliver *top, int rows, int diagonal, Precision precision) {
    Sliver sliver = *top;
    for (int row = 0, height; row < rows; row += height) {
        height = sliver_height(rows - row);
        sliver.a = matrix_from(top->a, row, 0);
        sliver.c = top->c + row * top->c_step;
        sliver.addend = top->addend ? top->addend + row * top->c_step : NULL;
        int skipped = MAX(0, diagonal + row) / PANEL_WIDTH * PANEL_WIDTH;
        (precision == PRECISION_BF16 ? multiply_sliver_bf16 : multiply_sliver_fp32)(&sliver, skipped, height);
    }
}

/* The part of a product with k in [k0, k0 + k) and columns in [col, col + cols). b is read in place
 * when it is close-packed already. */
static void multiply_block(const Product *p, int k0, int k, int col, int cols, Ahead *ahead, float *scratch) {
    Sliver sliver = {.depth = panel_depth(k, p->precision),
                     .cols = cols,
                     .b_step = PANEL_WIDTH,
                     .c_step = p->c_step,
                     .scale = p->scale,
                     .ahead = ahead};
    Matrix b = p->b_view.data ? p->b : matrix_from(p->b, k0, col);
    if (p->b_view.data) {
        pack_view(view_from(p->b_view, k0, col), k, cols, p->precision, scratch);
        sliver.b = scratch;
        sliver.panel_step = (size_t)sliver.depth * PANEL_WIDTH;
    } else if (p->b_panels) {
        sliver.panel_step = (size_t)panel_depth(p->k, p->precision) * PANEL_WIDTH;
        sliver.b = p->b_panels + col / PANEL_WIDTH * sliver.panel_step +
                   (size_t)panel_depth(k0, p->precision) * PANEL_WIDTH;
    } else if (p->precision == PRECISION_FP32 && b.col_step == 1 && b.row_step < LONG_STRIDE &&
               cols % LANES == 0) {
        sliver.b = b.data;
        sliver.b_step = b.row_step;
        sliver.panel_step = PANEL_WIDTH;
    } else {
        pack_panels(b, k, cols, p->precision, scratch);
        sliver.b = scratch;
        sliver.panel_step = (size_t)sliver.depth * PANEL_WIDTH;
    }
    const float *addend = k0 ? p->c : p->addend;
    int row_end = p->upper_only ? MIN(p->m, col + cols) : p->m;
    for (int row = 0; row < row_end; row += PRODUCT_BAND) {
        int rows = MIN(PRODUCT_BAND, row_end - row);
        sliver.a = pack_band(matrix_from(p->a, row, k0), rows, k, p->precision, scratch + PRODUCT_BLOCK);
        sliver.c = p->c + row * p->c_step + col;
        sliver.addend = addend ? addend + row * p->c_step + col : NULL;
        multiply_band(&sliver, rows, p->upper_only ? row - col : -rows, p->precision);
    }
}

/* The size of the fewest equal pieces, each a multiple of `unit` and at most `most`, that cover `count`. */
static inline int even_piece(int count, int most, int unit) {
    if (count <= most / unit * unit)
        return count;
    return divide_up(divide_up(count, divide_up(count, most / unit * unit)), unit) * unit;
}

static void multiply(const Product *product, float *scratch) {
    int depth = even_piece(product->k, PRODUCT_DEPTH * values_a_lane(product->precision), 2);
    int width = even_piece(product->n, PRODUCT_BLOCK / panel_depth(depth, product->precision), PANEL_WIDTH);
    for (int k0 = 0; k0 < product->k; k0 += depth)
        for (int col = 0; col < product->n; col += width) {
            int cols = MIN(width, product->n - col);
            int next_col = col + cols < product->n ? col + cols : 0, next_k0 = next_col ? k0 : k0 + depth;
            Ahead ahead = {0};
            if (product->b_view.data && next_k0 < product->k)
                ahead = ahead_of(view_from(product->b_view, next_k0, next_col),
                                 MIN(depth, product->k - next_k0), MIN(width, product->n - next_col),
                                 divide_up(product->m, TILE_ROWS) * divide_up(cols, PANEL_WIDTH));
            multiply_block(product, k0, MIN(depth, product->k - k0), col, cols, ahead.lines ? &ahead : NULL,
                           scratch);
        }
}

/* A tile's multiply-adds with no memory traffic: the most that this core can do. */
ALWAYS_INLINE double burn_tile(int rounds, Precision precision) {
    enum { SUMS = TILE_ROWS * TILE_VECTORS };
    volatile float opaque = 0.5F; /* keeps the compiler from working the loop out, or dropping it */
    vec sum[SUMS], a = vec_fill(opaque), total = vec_zero();
    UNROLL for (int i = 0; i < SUMS; i++) sum[i] = vec_fill(opaque);
    for (int round = 0; round < rounds; round++) {
        UNROLL for (int i = 0; i < SUMS; i++) sum[i] =
            precision == PRECISION_BF16 ? bf16_dot(a, a, sum[i]) : vec_fma(sum[i], a, a);
    }
    UNROLL for (int i = 0; i < SUMS; i++) total += sum[i];
    opaque = vec_sum(total);
    return (double)rounds * SUMS * LANES * 2 * values_a_lane(precision);
}

static double burn(int rounds, Precision precision) {
    return precision == PRECISION_BF16 ? burn_tile(rounds, PRECISION_BF16)
                                       : burn_tile(rounds, PRECISION_FP32);
}

#endif
