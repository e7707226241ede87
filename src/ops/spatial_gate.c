/* gMLP's causal spatial gating unit (Liu et al., 2021).     u, v, y: [n, c]; W: [n, n]; b: [n]
 *
 *   y = u * M        M_i = b_i + sum_{j <= i} W_ij v_j,   that is,   M = b + tril(W) v
 *
 * As in attention, each position takes a weighted sum of those before it. But the weights are parameters:
 * they depend on the two positions and never on the text. The text has its say through the gate u.
 *
 * Each factor of a product gets the incoming gradient g times the other, and matmul.c gives the rest:
 *
 *   du = g * M        dM = g * u
 *   dv = tril(W)^T dM        dW = tril(dM v^T)        db_i = sum_c dM_ic
 *
 * All sequences share W and b, so their gradients are sums over the batch. With documents, i and j count from
 * the start of each.
 */
#include <string.h>

#include "autograd/span.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "ops/documents.h"
#include "ops/history.h"
#include "scrawl/ops.h"

enum { U, V, WEIGHT, BIAS, STARTS };
enum { TILE = 48 }; /* positions */

static int tile_count(const Node *node) {
    return divide_up(node->output->shape.rows, TILE);
}

/* Positions first to first + count of one sequence. `at` is where they start in u, y and M. */
typedef struct {
    size_t sequence, first, count, at;
} Tile;

static Tile tile_at(const Node *node, size_t index) {
    Shape shape = node->output->shape;
    size_t sequence = index / tile_count(node), first = index % tile_count(node) * TILE;
    return (Tile){sequence, first, MIN(TILE, shape.rows - first),
                  (sequence * shape.rows + first) * shape.cols};
}

/* Cuts the rows of its first document off the front of a tile. */
static Tile take_document(const Node *node, Tile *rest) {
    size_t n = node->output->shape.cols;
    Tile piece = *rest;
    piece.count = document_rows(node->inputs[STARTS], piece.at / n, piece.count);
    *rest = (Tile){piece.sequence, piece.first + piece.count, rest->count - piece.count,
                   piece.at + piece.count * n};
    return piece;
}

static float *worker_tile(const Node *node, Span span, float *scratch) {
    return scratch + span.worker * (node->scratch_size / node->tape->machine.threads);
}

/* The rows of v from the start of the tile's document. */
static Matrix document_values(const Node *node, Tile tile) {
    const Tensor *v = node->inputs[V];
    size_t n = v->shape.cols, start = document_start(node->inputs[STARTS], tile.at / n);
    return matrix_rows(v->values + (tile.sequence * v->shape.rows + start) * n, n);
}

/* Copies a rectangle of tril(W). No row of it may lie wholly above the diagonal. */
static Matrix copy_weights(const Node *node, float *to, size_t row, size_t rows, size_t col, size_t cols) {
    const Tensor *w = node->inputs[WEIGHT];
    for (size_t i = 0; i < rows; i++) {
        size_t kept = MIN(cols, row + i + 1 - col);
        memcpy(to + i * cols, w->values + (row + i) * w->shape.cols + col, kept * sizeof(float));
        memset(to + i * cols + kept, 0, (cols - kept) * sizeof(float));
    }
    return matrix_rows(to, cols);
}

static void forward_piece(const Node *node, Span span, Tile tile) {
    size_t n = node->output->shape.cols;
    size_t position = document_position(node->inputs[STARTS], node->output, tile.at / n);
    size_t seen = position + tile.count;
    float *mixed = node->saved + tile.at;
    for (size_t i = 0; i < tile.count; i++) {
        float bias = node->inputs[BIAS]->values[position + i];
        for (size_t c = 0; c < n; c++)
            mixed[i * n + c] = bias;
    }
    Matrix w = copy_weights(node, worker_tile(node, span, node->scratch), position, tile.count, 0, seen);
    span_multiply(node, span,
                  (Product){.m = (int)tile.count,
                            .n = (int)n,
                            .k = (int)seen,
                            .a = w,
                            .b = document_values(node, tile),
                            .c = mixed,
                            .c_step = n,
                            .addend = mixed});
    node_kernels(node)->times(node->output->values + tile.at, NULL, node->inputs[U]->values + tile.at, mixed,
                              tile.count * n);
}

static void forward_tile(const Node *node, Span span) {
    for (Tile rest = tile_at(node, span.first); rest.count;)
        forward_piece(node, span, take_document(node, &rest));
}

static void spread_tiles(const Node *node, size_t tiles, SpanWork *work) {
    node_spread_singly(node, tiles, (size_t)(node->flops / 16 / (double)tiles), work);
}

static void forward(const Node *node) {
    spread_tiles(node, (size_t)node->output->shape.batch * tile_count(node), forward_tile);
}

/* dM takes the place of M. */
static void backward_gate(const Node *node, Span span) {
    const Tensor *u = node->inputs[U];
    const float *g = node->output->gradient + span.first;
    float *mixed = node->saved + span.first, *d_u = u->gradient + span.first;
    node_kernels(node)->times(d_u, d_u, g, mixed, span.count);
    node_kernels(node)->times(mixed, NULL, g, u->values + span.first, span.count);
}

/* A tile of v reaches its own position and all later ones in its document. */
static void backward_piece(const Node *node, Span span, Tile tile) {
    const Tensor *starts = node->inputs[STARTS];
    size_t n = node->output->shape.cols, position = document_position(starts, node->output, tile.at / n);
    size_t later = document_rows(starts, tile.at / n, node->output->shape.rows - tile.first);
    float *d_v = node->inputs[V]->gradient + tile.at;
    Matrix w = copy_weights(node, worker_tile(node, span, node->backward_scratch), position, later, position,
                            tile.count);
    span_multiply(node, span,
                  (Product){.m = (int)tile.count,
                            .n = (int)n,
                            .k = (int)later,
                            .a = matrix_transposed(w),
                            .b = matrix_rows(node->saved + tile.at, n),
                            .c = d_v,
                            .c_step = n,
                            .addend = d_v});
}

static void backward_values(const Node *node, Span span) {
    for (Tile rest = tile_at(node, span.first); rest.count;)
        backward_piece(node, span, take_document(node, &rest));
}

/* One document's terms for the rows `tile` of W and b. W's are summed as the transpose, v dM^T, in which the
 * operand that must be turned is the small one. */
static void add_weight_terms(const Node *node, Span span, Tile tile, Tile document, float *sum) {
    if (document.count <= tile.first)
        return;
    size_t n = node->output->shape.cols, at = document.at + tile.at;
    size_t count = MIN(tile.count, document.count - tile.first);
    span_multiply(node, span,
                  (Product){.m = (int)(tile.first + count),
                            .n = (int)count,
                            .k = (int)n,
                            .a = document_values(node, document),
                            .b = matrix_transposed(matrix_rows(node->saved + at, n)),
                            .c = sum,
                            .c_step = tile.count,
                            .addend = sum});
    for (size_t i = 0; i < count; i++, at += n)
        node->inputs[BIAS]->gradient[tile.first + i] +=
            node_kernels(node)->dot(node->output->gradient + at, node->inputs[U]->values + at, n);
}

/* One task has some rows of W and b for the whole batch. */
static void backward_weights(const Node *node, Span span) {
    const Tensor *w = node->inputs[WEIGHT];
    Shape shape = node->output->shape;
    Tile tile = tile_at(node, tile_count(node) - 1 - span.first);
    float *sum = worker_tile(node, span, node->backward_scratch);
    memset(sum, 0, (tile.first + tile.count) * tile.count * sizeof(float));
    for (size_t b = 0; b < (size_t)shape.batch; b++)
        for (Tile rest = {b, 0, shape.rows, b * shape.rows * shape.cols}; rest.count;)
            add_weight_terms(node, span, tile, take_document(node, &rest), sum);
    for (size_t i = 0; i < tile.count; i++) {
        float *d_w = w->gradient + (tile.first + i) * w->shape.cols;
        for (size_t j = 0; j <= tile.first + i; j++)
            d_w[j] += sum[j * tile.count + i];
    }
}

static void backward(const Node *node) {
    node_spread_elements(node, backward_gate);
    spread_tiles(node, (size_t)node->output->shape.batch * tile_count(node), backward_values);
    spread_tiles(node, tile_count(node), backward_weights);
}

static const Op spatial_gate = {"spatial_gate", forward, backward, INPUT(BIAS) | OUTPUT};

Tensor *scrawl_spatial_gate(Tape *tape, Tensor *u, Tensor *v, Tensor *weight, Tensor *bias) {
    Tensor *inputs[MAX_INPUTS] = {u, v, weight, bias};
    if (!tape_accepts(tape, &spatial_gate, "ffff", inputs))
        return NULL;
    int positions = tape_positions(tape, v), most = weight->shape.rows;
    if (!same_shape(u->shape, v->shape))
        return tape_mismatch(tape, &spatial_gate, "u and v must have one shape", u, v);
    if (!same_shape(weight->shape, (Shape){1, most, most}) || most < positions)
        return tape_mismatch(tape, &spatial_gate, "v [b, n, c] needs a weight [1, p, p] with p at least n", v,
                             weight);
    if (!same_shape(bias->shape, (Shape){1, 1, most}))
        return tape_mismatch(tape, &spatial_gate, "a weight [1, p, p] needs a bias [1, 1, p]", weight, bias);
    inputs[V] = history_of(tape, v);
    inputs[STARTS] = tape->starts;
    Node *node = tape_record(tape, &spatial_gate, inputs, u->shape, NULL, 0);
    if (!node)
        return NULL;
    size_t tile_size = size_round_up((size_t)MIN(TILE, u->shape.rows) * positions, CACHE_LINE_FLOATS);
    node->saved_size = tensor_size(u);
    node->scratch_size = node->backward_scratch_size = tape->machine.threads * tile_size;
    node->flops = (double)tensor_size(u) * (positions + 1.0);
    return node->output;
}
