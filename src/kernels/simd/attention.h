/* Fused attention for one tile of queries, against the visible keys, a tile at a time.
 * ops/attention.c derives the formulas.
 *
 * Tiles are held transposed, [keys, queries], so that a vector runs along the queries. The softmax's
 * maxima and sums then need no work across lanes, and a tile of weights is already the right-hand
 * operand of the next product. */
#ifndef KERNELS_SIMD_ATTENTION_H
#define KERNELS_SIMD_ATTENTION_H

#include <float.h>

#include "base/memory.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/multiply.h"
#include "kernels/simd/rows.h"

typedef struct {
    const AttentionHead *head;
    int first, count; /* the queries */
    size_t lanes;     /* their count in whole vectors: the row length of every transposed array */
    int key, keys;    /* the current tile of keys */
    float *band;      /* for the left-hand operand of a product */
    float *scratch;   /* what is not yet taken */
} Tile;

static inline Tile tile_of(const AttentionHead *head, int first, int count, float *scratch) {
    return (Tile){.head = head,
                  .first = first,
                  .count = count,
                  .lanes = size_round_up(count, LANES),
                  .band = scratch,
                  .scratch = scratch + attention_band(head->key_width, head->value_width)};
}

static inline float *take_scratch(Tile *tile, size_t floats) {
    tile->scratch += floats;
    return tile->scratch - floats;
}

/* The position at which the document of the tile's query i starts. */
static inline int start_of(const Tile *tile, int i) {
    return tile->head->starts ? tile->head->starts[tile->first + i] : 0;
}

/* Moves to the next tile of keys that some query sees: the global keys, which are the first of a document,
 * then those within reach. The first query's document decides, since any later one lies within the tile. */
static bool next_keys(Tile *tile) {
    const AttentionHead *head = tile->head;
    int first = head->first_position + tile->first, last = first + tile->count - 1;
    int start = 0, end = head->causal ? MIN(head->keys, last + 1) : head->keys;
    int origin = start_of(tile, 0), globals = MIN(head->global_tokens, head->keys - origin);
    if (head->window && first - origin >= head->global_tokens) {
        start = first - head->window + 1;
        end = MIN(end, last + head->window);
    }
    tile->key = MAX(tile->key + tile->keys, origin);
    if (tile->key < start && tile->key < origin + globals)
        end = MIN(end, origin + globals);
    else
        tile->key = MAX(tile->key, start);
    tile->keys = MIN(KEY_TILE, end - tile->key);
    return tile->keys > 0;
}

/* Makes x [k, cols], whose rows are whole vectors, the right-hand operand of a product, in place. */
static inline void make_operand(const Tile *tile, float *x, int k, size_t cols) {
    if (tile->head->precision != PRECISION_FP32)
        pack_rows(x, cols, k, cols, true, x, cols);
}

/* c [m, n] = a b, or c += a b, for a [m, k] and a b from make_operand. */
static void tile_product(const Tile *tile, float *c, bool add, int m, size_t n, int k, Matrix a,
                         const float *b) {
    const Precision precision = tile->head->precision;
    Sliver sliver = {.a = pack_band(a, m, k, precision, tile->band),
                     .depth = panel_depth(k, precision),
                     .cols = (int)n,
                     .b = b,
                     .b_step = size_round_up(n, LANES),
                     .panel_step = PANEL_WIDTH,
                     .c = c,
                     .addend = add ? c : NULL,
                     .c_step = n,
                     .scale = 1};
    multiply_band(&sliver, m, -m, precision);
}

static inline Matrix tile_keys(const Tile *tile) {
    return matrix_from(matrix_rows(tile->head->k, tile->head->key_step), tile->key, 0);
}

static inline Matrix tile_values(const Tile *tile) {
    return matrix_from(matrix_rows(tile->head->v, tile->head->value_step), tile->key, 0);
}

/* The tile's rows of `from`, times `scale`, in fresh scratch with rows of whole vectors. */
static float *take_rows(Tile *tile, const float *from, size_t step, size_t width, float scale) {
    const size_t to_step = size_round_up(width, LANES);
    float *to = take_scratch(tile, tile->count * to_step);
    from += tile->first * step;
    for (size_t row = 0; row < (size_t)tile->count; row++)
        for (size_t i = 0; i < width; i += LANES)
            vec_store(to + row * to_step + i, scale * vec_get(from + row * step, i, width));
    return to;
}

/* What take_rows gave, transposed into an operand [width, lanes] with zeros past the queries. */
static float *take_transposed(Tile *tile, const float *rows, int width) {
    float *to = take_scratch(tile, width * tile->lanes);
    if ((size_t)tile->count < tile->lanes)
        memset(to, 0, width * tile->lanes * sizeof(float));
    transpose(rows, size_round_up(width, LANES), tile->count, width, to, tile->lanes);
    make_operand(tile, to, width, tile->lanes);
    return to;
}

static inline int bias_column(const AttentionHead *head, int distance) {
    return MAX(0, MIN(head->bias_origin + distance, head->bias_count - 1));
}

/* The bias is constant along a tile's diagonals. Diagonal 0 holds its last key and first query. */
static inline int diagonal_column(const Tile *tile, size_t diagonal) {
    int distance = tile->head->first_position + tile->first - (tile->key + tile->keys - 1);
    return bias_column(tile->head, distance + (int)diagonal);
}

static void add_bias(const Tile *tile, float *scores) {
    float diagonals[KEY_TILE + QUERY_TILE];
    for (size_t i = 0; i < tile->keys - 1 + tile->lanes; i++)
        diagonals[i] = tile->head->bias[diagonal_column(tile, i)];
    for (int j = 0; j < tile->keys; j++, scores += tile->lanes)
        combine(scores, 1, scores, 1, diagonals + tile->keys - 1 - j, tile->lanes);
}

static void add_bias_gradient(const Tile *tile, const float *d_scores, float *d_bias) {
    float diagonals[KEY_TILE + QUERY_TILE] = {0};
    for (int j = 0; j < tile->keys; j++, d_scores += tile->lanes) {
        float *row = diagonals + tile->keys - 1 - j;
        combine(row, 1, row, 1, d_scores, tile->count);
    }
    for (size_t i = 0; i < (size_t)tile->keys - 1 + tile->count; i++)
        d_bias[diagonal_column(tile, i)] += diagonals[i];
}

/* Sets hidden scores to -infinity. Most keys are seen by all of the tile's queries, and are skipped. */
static void mask_scores(const Tile *tile, float *scores) {
    const AttentionHead *head = tile->head;
    int first = head->first_position + tile->first, last = first + tile->count - 1;
    int last_start = start_of(tile, tile->count - 1);
    ivec starts[QUERY_TILE / LANES] = {0};
    if (head->starts)
        memcpy(starts, head->starts + tile->first, tile->count * sizeof(int32_t));
    for (int key = tile->key; key < tile->key + tile->keys; key++, scores += tile->lanes) {
        int earliest = head->causal ? key : 0;
        int near_from = head->window ? key - head->window + 1 : 0;
        int near_to = head->window ? key + head->window - 1 : last;
        bool near_all = key - last_start < head->global_tokens || (first >= near_from && last <= near_to);
        if (first >= earliest && key >= last_start && near_all)
            continue;
        for (size_t i = 0; i < tile->lanes; i += LANES) {
            ivec query = ivec_count_from(first + (int)i), start = starts[i / LANES];
            ivec global = (key - start < head->global_tokens) | (query < head->global_tokens);
            ivec near = (query >= near_from) & (query <= near_to);
            ivec visible = (near | global) & (query >= earliest) & (key >= start);
            vec_store(scores + i, vec_select(visible, vec_load(scores + i), vec_fill(-INFINITY)));
        }
    }
}

/* S^T = K (scale Q)^T + bias, masked. */
static void tile_scores(const Tile *tile, const float *scaled_q_t, float *scores) {
    tile_product(tile, scores, false, tile->keys, tile->lanes, tile->head->key_width, tile_keys(tile),
                 scaled_q_t);
    if (tile->head->bias)
        add_bias(tile, scores);
    mask_scores(tile, scores);
}

/* The dropout element of the tile's first key and its query i. The next key's is `queries` further. */
static inline uint32_t dropout_element(const Tile *tile, size_t i) {
    return (uint32_t)tile->key * (uint32_t)tile->head->queries + (uint32_t)(tile->first + i);
}

/* In a long context, a head's rows of K and V lie too far apart for the CPU to fetch them ahead, or for L2 to
 * keep them. The exponentials leave the memory idle, so each pass down a tile's keys asks for one cache line
 * of each row of the next tile: of K and of V in turns. */
typedef struct {
    const float *line;
    size_t step;
} Lookahead;

static inline Lookahead lookahead(const Tile *tile, size_t pass) {
    const AttentionHead *head = tile->head;
    bool values = pass % 2;
    size_t step = values ? head->value_step : head->key_step, col = pass / 2 * CACHE_LINE_FLOATS;
    if (col >= (size_t)(values ? head->value_width : head->key_width) ||
        tile->key + 2 * tile->keys >= head->keys)
        return (Lookahead){tile->band, 0}; /* nothing to fetch */
    return (Lookahead){(values ? head->v : head->k) + (tile->key + tile->keys) * step + col, step};
}

static inline void fetch_line(Lookahead *next) {
    __builtin_prefetch(next->line, 0, 2);
    next->line += next->step;
}

/* The running softmax: scores become exp(score - most), and what was summed under the old maximum
 * shrinks to the new one. */
static void absorb_scores(const Tile *tile, float *scores, float *most, float *sum, float *out_t) {
    const size_t lanes = tile->lanes, size = tile->keys * lanes;
    const Dropout dropout = tile->head->dropout;
    const uint32_t queries = tile->head->queries;
    for (size_t i = 0; i < lanes; i += LANES) {
        vec old_most = vec_load(most + i), new_most = old_most, tile_sum = vec_zero();
        for (size_t at = i; at < size; at += lanes)
            new_most = vec_max(new_most, vec_load(scores + at));
        uint32_t element = dropout_element(tile, i);
        Lookahead next = lookahead(tile, i / LANES);
        for (size_t at = i; at < size; at += lanes, element += queries) {
            fetch_line(&next);
            vec weight = vec_exp(vec_load(scores + at) - new_most);
            tile_sum += weight;
            vec_store(scores + at, dropout.threshold ? weight * vec_dropout(dropout, element) : weight);
        }
        vec shrink = vec_exp(old_most - new_most);
        vec_store(most + i, new_most);
        vec_store(sum + i, vec_fma(vec_load(sum + i), shrink, tile_sum));
        for (size_t at = i; at < tile->head->value_width * lanes; at += lanes)
            vec_store(out_t + at, vec_load(out_t + at) * shrink);
    }
}

/* Divides a query's output by its sum of weights. With no visible key the output stays zero, and a
 * log-sum-exp of +infinity makes every weight zero going backward. */
static inline void finish_query(const AttentionHead *head, int query, float most, float sum) {
    float *out = head->out + query * head->out_step;
    row_scale(out, out, head->value_width, sum == 0 ? 0 : 1 / sum);
    head->log_sum_exp[query] = sum == 0 ? INFINITY : most + logf(sum);
}

/* Decoding has one query, which would fill one lane, so its vectors run along the channels instead.
 * For one query, next_keys gives visible keys alone. */
static void attend_alone(Tile *tile) {
    const AttentionHead *head = tile->head;
    const float *q = head->q + tile->first * head->query_step;
    const size_t width = head->value_width;
    float *out = head->out + tile->first * head->out_step, *weights = tile->scratch;
    float most = -FLT_MAX, sum = 0;
    memset(out, 0, width * sizeof(float));
    while (next_keys(tile)) {
        for (int j = 0; j < tile->keys; j++) {
            int key = tile->key + j, distance = head->first_position + tile->first - key;
            weights[j] = head->scale * dot(q, head->k + key * head->key_step, head->key_width) +
                         (head->bias ? head->bias[bias_column(head, distance)] : 0);
        }
        float new_most = fmaxf(most, row_max(weights, tile->keys)), shrink = expf(most - new_most);
        sum = sum * shrink + row_exp(weights, weights, tile->keys, new_most);
        most = new_most;
        for (size_t i = 0; i < width; i += LANES) {
            vec mixed = shrink * vec_get(out, i, width);
            const float *v = tile_values(tile).data;
            for (int j = 0; j < tile->keys; j++, v += head->value_step)
                mixed += weights[j] * vec_get(v, i, width);
            vec_put(out, i, width, mixed);
        }
    }
    finish_query(head, tile->first, most, sum);
}

static void attention(const AttentionHead *head, int first, int count, float *scratch) {
    Tile tile = tile_of(head, first, count, scratch);
    const size_t lanes = tile.lanes;
    if (count == 1 && !head->dropout.threshold && head->precision == PRECISION_FP32) {
        attend_alone(&tile);
        return;
    }
    float *q = take_rows(&tile, head->q, head->query_step, head->key_width, head->scale);
    float *q_t = take_transposed(&tile, q, head->key_width);
    float *out_t = take_scratch(&tile, head->value_width * lanes),
          *scores = take_scratch(&tile, KEY_TILE * lanes);
    float *most = take_scratch(&tile, lanes), *sum = take_scratch(&tile, lanes);
    memset(out_t, 0, head->value_width * lanes * sizeof(float));
    for (size_t i = 0; i < lanes; i += LANES) {
        vec_store(most + i, vec_fill(-FLT_MAX)); /* finite, since -infinity minus itself is NaN */
        vec_store(sum + i, vec_zero());
    }
    while (next_keys(&tile)) {
        tile_scores(&tile, q_t, scores);
        absorb_scores(&tile, scores, most, sum, out_t);
        make_operand(&tile, scores, tile.keys, lanes);
        tile_product(&tile, out_t, true, head->value_width, lanes, tile.keys,
                     matrix_transposed(tile_values(&tile)), scores);
    }
    transpose(out_t, lanes, head->value_width, count, head->out + first * head->out_step, head->out_step);
    for (int i = 0; i < count; i++)
        finish_query(head, first + i, most[i], sum[i]);
}

/* From S and dO V^T, in place: the weights after dropout, and dS = P * (dP - rowsum(dO * O)). */
static void differentiate_scores(const Tile *tile, float *scores, float *d_scores, const float *log_sum_exp,
                                 const float *expected) {
    const size_t lanes = tile->lanes, size = tile->keys * lanes;
    const Dropout dropout = tile->head->dropout;
    const uint32_t queries = tile->head->queries;
    for (size_t i = 0; i < lanes; i += LANES) {
        vec offset = vec_load(log_sum_exp + i), mean = vec_load(expected + i);
        uint32_t element = dropout_element(tile, i);
        Lookahead next = lookahead(tile, i / LANES);
        for (size_t at = i; at < size; at += lanes, element += queries) {
            fetch_line(&next);
            vec weight = vec_exp(vec_load(scores + at) - offset), kept = weight;
            vec d_weight = vec_load(d_scores + at);
            if (dropout.threshold) {
                vec mask = vec_dropout(dropout, element);
                kept *= mask;
                d_weight *= mask;
            }
            vec_store(scores + at, kept);
            vec_store(d_scores + at, weight * (d_weight - mean));
        }
    }
}

static void attention_backward(const AttentionHead *head, const AttentionGradient *gradient, int first,
                               int count, float *scratch) {
    Tile tile = tile_of(head, first, count, scratch);
    const size_t lanes = tile.lanes, dk = head->key_width, dv = head->value_width;
    float *q = take_rows(&tile, head->q, head->query_step, dk, head->scale);
    float *d_out = take_rows(&tile, gradient->d_out, head->out_step, dv, 1);
    float *q_t = take_transposed(&tile, q, head->key_width);
    float *d_out_t = take_transposed(&tile, d_out, head->value_width);
    make_operand(&tile, q, count, size_round_up(dk, LANES));
    make_operand(&tile, d_out, count, size_round_up(dv, LANES));
    float *d_q_t = take_scratch(&tile, dk * lanes);
    float *scores = take_scratch(&tile, KEY_TILE * lanes), *d_scores = take_scratch(&tile, KEY_TILE * lanes);
    float *log_sum_exp = take_scratch(&tile, lanes), *expected = take_scratch(&tile, lanes);
    memset(d_q_t, 0, dk * lanes * sizeof(float));
    for (size_t i = 0; i < lanes; i++) {
        log_sum_exp[i] = INFINITY;
        expected[i] = 0;
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        size_t query = first + i, row = query * head->out_step;
        log_sum_exp[i] = head->log_sum_exp[query];
        expected[i] = dot(gradient->d_out + row, head->out + row, dv);
    }
    while (next_keys(&tile)) {
        tile_scores(&tile, q_t, scores);
        tile_product(&tile, d_scores, false, tile.keys, lanes, head->value_width, tile_values(&tile),
                     d_out_t);
        differentiate_scores(&tile, scores, d_scores, log_sum_exp, expected);
        tile_product(&tile, gradient->d_v + tile.key * dv, true, tile.keys, dv, count,
                     matrix_rows(scores, lanes), d_out);
        tile_product(&tile, gradient->d_k + tile.key * dk, true, tile.keys, dk, count,
                     matrix_rows(d_scores, lanes), q);
        if (gradient->d_bias)
            add_bias_gradient(&tile, d_scores, gradient->d_bias);
        make_operand(&tile, d_scores, tile.keys, lanes);
        tile_product(&tile, d_q_t, true, head->key_width, lanes, tile.keys,
                     matrix_transposed(tile_keys(&tile)), d_scores);
    }
    float *d_q = q; /* the queries are no longer needed */
    transpose(d_q_t, lanes, head->key_width, count, d_q, dk);
    for (size_t i = 0; i < (size_t)count; i++) {
        float *row = gradient->d_q + (first + i) * head->query_step;
        combine(row, 1, row, head->scale, d_q + i * dk, dk);
    }
}

#endif
