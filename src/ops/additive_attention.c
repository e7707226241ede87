/* Additive attention (Bahdanau et al., 2015), for each head.    Q: [n, d]; K: [m, d]; w: [d]; V: [m, d_v]
 *
 *   S_ij = sum_c w_c T_ijc        T_ijc = tanh(Q_ic + K_jc)
 *
 * A small network scores each pair, where attention.c takes a dot product. The rest is as there: P is
 * the softmax of each row of S, O = (M * P) V for the dropout mask M, and
 *
 *   dV = (M * P)^T dO        dP = M * (dO V^T)        dS = P * (dP - rowsum(dP * P))
 *
 * tanh' = 1 - tanh^2, and Q_ic and K_jc enter only by their sum, so they share each term:
 *
 *   dw_c = sum_ij dS_ij T_ijc        E_ijc = dS_ij w_c (1 - T_ijc^2)
 *   dQ_ic = sum_j E_ijc              dK_jc = sum_i E_ijc
 *
 * T is n x m x d, and is computed again wherever it is needed; P is held a few rows at a time. The scores
 * are no matrix product, and that is what makes this slower than dot-product attention.
 */
#include <math.h>
#include <string.h>

#include "autograd/span.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "ops/documents.h"
#include "ops/dropout.h"
#include "ops/heads.h"
#include "ops/history.h"
#include "scrawl/ops.h"

enum { Q, K, V, WEIGHT, KEY_LENGTHS, STARTS };
enum { TILE = 24 }; /* queries */

typedef struct {
    int heads, tiles;
    bool causal;
    DropoutSite dropout;
    int key_width, value_width;
    size_t tile_size;   /* floats in a tile of P */
    size_t weight_size; /* in a head's own sum for dw */
    size_t tile_cost;
} Layout;

/* Some queries of one head. Its matrices of weights are [rows, keys]. */
typedef struct {
    const Node *node;
    const Layout *layout;
    size_t head;
    int first, rows;
    int keys; /* that the last query sees */
    Dropout mask;
} Tile;

static size_t head_count(const Node *node) {
    return (size_t)node->output->shape.batch * ((const Layout *)node->options)->heads;
}

static int visible_keys(const Tile *tile, int row) {
    return tile->layout->causal ? MIN(tile->keys, tile->node->tape->position + tile->first + row + 1)
                                : tile->keys;
}

static size_t first_key(const Tile *tile, int row) {
    size_t sequence = tile->head / tile->layout->heads;
    return document_start(tile->node->inputs[STARTS],
                          sequence * tile->node->output->shape.rows + tile->first + row);
}

static Tile tile_at(const Node *node, size_t head, int number) {
    const Layout *layout = node->options;
    size_t sequence = head / layout->heads;
    Tile tile = {.node = node,
                 .layout = layout,
                 .head = head,
                 .first = number * TILE,
                 .rows = MIN(TILE, node->output->shape.rows - number * TILE),
                 .keys = node->inputs[K]->shape.rows,
                 .mask = dropout_mask(node->tape, layout->dropout, sequence, (int)(head % layout->heads))};
    if (node->inputs[KEY_LENGTHS])
        tile.keys = MAX(0, MIN(tile.keys, tensor_ids(node->inputs[KEY_LENGTHS])[sequence]));
    tile.keys = visible_keys(&tile, tile.rows - 1);
    return tile;
}

static size_t row_offset(const Tile *tile, const Tensor *tensor, size_t row) {
    return head_offset(tensor, tile->head, tile->layout->heads) + row * tensor->shape.cols;
}

static AdditiveRow query_at(const Tile *tile, int row) {
    const Tensor *q = tile->node->inputs[Q], *k = tile->node->inputs[K], *w = tile->node->inputs[WEIGHT];
    return (AdditiveRow){.q = q->values + row_offset(tile, q, tile->first + row),
                         .k = k->values + row_offset(tile, k, first_key(tile, row)),
                         .weight = w->values + tile->head % tile->layout->heads * w->shape.cols,
                         .width = tile->layout->key_width,
                         .keys = visible_keys(tile, row) - first_key(tile, row),
                         .key_step = k->shape.cols};
}

static void compute_weights(const Tile *tile, float *p) {
    for (int row = 0; row < tile->rows; row++, p += tile->keys) {
        AdditiveRow query = query_at(tile, row);
        float *visible = p + first_key(tile, row);
        memset(p, 0, tile->keys * sizeof(float));
        node_kernels(tile->node)->additive_scores(&query, visible);
        node_kernels(tile->node)->softmax(visible, visible, query.keys);
    }
}

static void apply_mask(const Tile *tile, float *p) {
    uint32_t all_keys = tile->node->inputs[K]->shape.rows;
    for (int row = 0; tile->mask.threshold && row < tile->rows; row++, p += tile->keys)
        node_kernels(tile->node)->dropout(p, NULL, p, tile->keys, tile->mask, (tile->first + row) * all_keys);
}

static void forward_tile(const Node *node, Span span) {
    const Layout *layout = node->options;
    const Tensor *v = node->inputs[V], *o = node->output;
    Tile tile =
        tile_at(node, span.first / layout->tiles, layout->tiles - 1 - (int)(span.first % layout->tiles));
    float *p = node->scratch + span.worker * layout->tile_size;
    float *out = o->values + row_offset(&tile, o, tile.first);
    if (tile.keys == 0) {
        for (size_t row = 0; row < (size_t)tile.rows; row++)
            memset(out + row * o->shape.cols, 0, layout->value_width * sizeof(float));
        return;
    }
    compute_weights(&tile, p);
    apply_mask(&tile, p);
    span_multiply(node, span,
                  (Product){.m = tile.rows,
                            .n = layout->value_width,
                            .k = tile.keys,
                            .a = matrix_rows(p, tile.keys),
                            .b = matrix_rows(v->values + row_offset(&tile, v, 0), v->shape.cols),
                            .c = out,
                            .c_step = o->shape.cols});
}

static void forward(const Node *node) {
    const Layout *layout = node->options;
    node_spread_singly(node, head_count(node) * layout->tiles, layout->tile_cost, forward_tile);
}

/* After three tiles for each worker: P, dP and dS. */
static float *weight_sum(const Node *node, size_t head) {
    return node->backward_scratch + 3 * node->scratch_size +
           head * ((const Layout *)node->options)->weight_size;
}

static void backward_scores(const Tile *tile, const float *p, const float *d_p, float *d_s) {
    const Kernels *kernels = node_kernels(tile->node);
    const Tensor *q = tile->node->inputs[Q], *k = tile->node->inputs[K];
    for (int row = 0; row < tile->rows; row++, p += tile->keys, d_p += tile->keys) {
        AdditiveRow query = query_at(tile, row);
        memset(d_s, 0, query.keys * sizeof(float));
        kernels->softmax_backward(d_s, d_p + first_key(tile, row), p + first_key(tile, row), query.keys);
        kernels->additive_scores_backward(&query, d_s, q->gradient + row_offset(tile, q, tile->first + row),
                                          k->gradient + row_offset(tile, k, first_key(tile, row)),
                                          weight_sum(tile->node, tile->head));
    }
}

static void backward_tile(const Tile *tile, Span span) {
    const Node *node = tile->node;
    const Tensor *v = node->inputs[V], *o = node->output;
    size_t size = tile->layout->tile_size, values = row_offset(tile, v, 0);
    float *p = node->backward_scratch + 3 * size * span.worker, *d_p = p + size;
    Matrix d_o = matrix_rows(o->gradient + row_offset(tile, o, tile->first), o->shape.cols);
    compute_weights(tile, p);
    span_multiply(node, span,
                  (Product){.m = tile->rows,
                            .n = tile->keys,
                            .k = tile->layout->value_width,
                            .a = d_o,
                            .b = matrix_transposed(matrix_rows(v->values + values, v->shape.cols)),
                            .c = d_p,
                            .c_step = tile->keys});
    apply_mask(tile, d_p);
    backward_scores(tile, p, d_p, d_p + size);
    apply_mask(tile, p);
    span_multiply(node, span,
                  (Product){.m = tile->keys,
                            .n = tile->layout->value_width,
                            .k = tile->rows,
                            .a = matrix_transposed(matrix_rows(p, tile->keys)),
                            .b = d_o,
                            .c = v->gradient + values,
                            .c_step = v->shape.cols,
                            .addend = v->gradient + values});
}

/* Every tile of a head adds to the same rows of dK and dV, so a head is one task. */
static void backward_head(const Node *node, Span span) {
    const Layout *layout = node->options;
    memset(weight_sum(node, span.first), 0, layout->weight_size * sizeof(float));
    for (int number = 0; number < layout->tiles; number++) {
        Tile tile = tile_at(node, span.first, number);
        if (tile.keys > 0)
            backward_tile(&tile, span);
    }
}

static void backward(const Node *node) {
    const Layout *layout = node->options;
    node_spread_singly(node, head_count(node), size_multiply(layout->tiles, layout->tile_cost),
                       backward_head);
    for (size_t head = 0; head < head_count(node); head++)
        node_accumulate(node, node->inputs[WEIGHT]->gradient + head % layout->heads * layout->key_width,
                        weight_sum(node, head), layout->key_width);
}

static const Op additive = {"additive_attention", forward, backward, OUTPUT};

Tensor *scrawl_additive_attention(Tape *tape, Tensor *q, Tensor *k, Tensor *v, Tensor *weight,
                                  const scrawl_attention_options *options) {
    scrawl_attention_options given = options ? *options : (scrawl_attention_options){0};
    Layout layout = {.heads = given.heads ? given.heads : 1, .causal = given.causal};
    Tensor *inputs[MAX_INPUTS] = {q, k, v, weight, given.key_lengths};
    if (!tape_accepts(tape, &additive, "ffffI", inputs) ||
        !heads_fit(tape, &additive, q, k, v, given.key_lengths, layout.heads, 1) ||
        !dropout_site(tape, &additive, given.dropout, &layout.dropout))
        return NULL;
    if (given.scale != 0 || given.window || given.global_tokens || given.bias)
        return tape_fail(tape, SCRAWL_BAD_USAGE,
                         "%s: it has no scale, window, global_tokens or bias; leave those options zero",
                         additive.name);
    layout.key_width = k->shape.cols / layout.heads;
    layout.value_width = v->shape.cols / layout.heads;
    if (!same_shape(weight->shape, (Shape){1, layout.heads, layout.key_width}))
        return tape_mismatch(tape, &additive, "q [b, n, heads * d] needs a weight [1, heads, d]", q, weight);
    inputs[K] = history_of(tape, k);
    inputs[V] = history_of(tape, v);
    inputs[STARTS] = tape->starts;

    int queries = q->shape.rows, keys = tape_positions(tape, k);
    size_t heads = (size_t)q->shape.batch * layout.heads;
    layout.tiles = divide_up(queries, TILE);
    layout.tile_size = size_round_up((size_t)MIN(TILE, queries) * keys, CACHE_LINE_FLOATS);
    layout.weight_size = size_round_up(layout.key_width, CACHE_LINE_FLOATS);
    layout.tile_cost = size_multiply(layout.tile_size, layout.key_width);
    Node *node = tape_record(tape, &additive, inputs, (Shape){q->shape.batch, queries, v->shape.cols},
                             &layout, sizeof layout);
    if (!node)
        return NULL;
    node->scratch_size = tape->machine.threads * layout.tile_size;
    node->backward_scratch_size = size_add(3 * node->scratch_size, size_multiply(heads, layout.weight_size));
    double growing = given.causal ? fmin(queries, keys) : 0; /* queries that see fewer than all keys */
    double scores = (queries - growing) * keys + growing * (growing + 1) / 2;
    node->flops = 2 * (double)heads * scores * (layout.key_width + (double)layout.value_width);
    return node->output;
}
