/* Causal linear attention (Katharopoulos et al., 2020), for each head.     q, k: [n, d_k]; v, o: [n, d_v]
 *
 * exp(q . k) gives way to phi(q) . phi(k), where phi(x) = x + 1 for x > 0 and exp(x) otherwise. That is
 * positive, so the weights still make an average:
 *
 *   o_i = sum_{j <= i} (phi(q_i) . phi(k_j)) v_j / z_i        z_i = sum_{j <= i} phi(q_i) . phi(k_j) + 1e-6
 *
 * Write Q = phi(q), K = phi(k), and V for v with a last column of ones, which carries the divisor along.
 * Then both sums are the rows of Y = tril(Q K^T) V. No softmax stands between the two products, so the
 * second can come first: all that a chunk c of rows needs from those before it is one small matrix,
 *
 *   S_c = sum_{b < c} K_b^T V_b        Y_c = Q_c S_c + A_c V_c        A_c = tril(Q_c K_c^T)
 *
 * Time and memory are linear in n, and decoding remembers S alone.
 *
 * Backward, the quotient rule turns the incoming gradient g into G_i = dY_i = (g_i, -g_i . o_i) / z_i.
 * K_c and V_c reach every later chunk through S, so a second sum runs from the end. By matmul.c's rules:
 *
 *   R_c = sum_{b > c} Q_b^T G_b        dA_c = tril(G_c V_c^T)
 *   dQ_c = G_c S_c^T + dA_c K_c        dK_c = V_c R_c^T + dA_c^T Q_c        dV_c = K_c R_c + A_c^T G_c
 *
 * Last, dq = dQ * phi'(q), where phi' = min(phi, 1); the same for k.
 *
 * With documents, S_c is of the document that runs into chunk c, and only that one's rows read it or add to
 * R. Likewise only the rows of the chunk's last document add to S or read R. A has zeros between documents,
 * and neither sum passes a chunk in which a document starts.
 *
 * Each pass has three steps: every chunk's term of the sum, in parallel; the running sum; every chunk.
 */
#include <string.h>

#include "autograd/span.h"
#include "base/sizes.h"
#include "ops/documents.h"
#include "ops/heads.h"
#include "scrawl/ops.h"

enum { Q, K, V, CARRIED, STARTS }; /* CARRIED is S on a decoding tape */
enum { CHUNK = 32 };
static const float EPSILON = 1e-6F;

typedef struct {
    int heads, chunks;
    int key_width, wide; /* d_k, and d_v + 1 */
    size_t sum_size;     /* of S or R */
    size_t worker_size;
} Layout;

/* One chunk of one head, and a worker's scratch for it. */
typedef struct {
    const Node *node;
    const Layout *layout;
    Span span;
    size_t head, number;
    int rows;
    int old_rows, last_start; /* the first rows, whose document began earlier; where the last one begins */
    float *q, *k, *d_key;     /* [rows, d_k] */
    float *v, *y, *d_value;   /* [rows, d_v + 1]; y holds Y or G */
    float *a;                 /* [rows, rows] */
} Chunk;

static size_t head_count(const Node *node) {
    return (size_t)node->output->shape.batch * ((const Layout *)node->options)->heads;
}

/* Each head has chunks + 1 sums: S_0 onwards, or R_-1 onwards. The divisors are saved after all of S. */
static float *sum_at(const Layout *layout, float *sums, size_t head, size_t number) {
    return sums + (head * (layout->chunks + 1) + number) * layout->sum_size;
}

static float *divisors(const Chunk *chunk) {
    const Node *node = chunk->node;
    return sum_at(chunk->layout, node->saved, head_count(node), 0) + chunk->head * node->output->shape.rows +
           chunk->number * CHUNK;
}

static float *later_sums(const Node *node) {
    return node->backward_scratch + node->scratch_size;
}

/* Where the document of row i of a chunk starts, counted from that chunk: below 0 if it began earlier. */
static int start_in_chunk(const Node *node, size_t head, size_t number, int i) {
    size_t rows = node->output->shape.rows, row = MIN(number * CHUNK + i, rows - 1);
    size_t sequence = head / ((const Layout *)node->options)->heads;
    return document_start(node->inputs[STARTS], sequence * rows + row) - node->tape->position -
           (int)number * CHUNK;
}

static bool sums_pass(const Node *node, size_t head, size_t number) {
    return start_in_chunk(node, head, number, CHUNK - 1) < 0;
}

static Chunk chunk_at(const Node *node, Span span, float *scratch) {
    const Layout *layout = node->options;
    size_t keys = (size_t)CHUNK * layout->key_width, values = (size_t)CHUNK * layout->wide;
    Chunk chunk = {.node = node, .layout = layout, .span = span};
    chunk.head = span.first / layout->chunks;
    chunk.number = span.first % layout->chunks;
    chunk.rows = MIN(CHUNK, node->output->shape.rows - (int)chunk.number * CHUNK);
    while (chunk.old_rows < chunk.rows && start_in_chunk(node, chunk.head, chunk.number, chunk.old_rows) < 0)
        chunk.old_rows++;
    chunk.last_start = MAX(0, start_in_chunk(node, chunk.head, chunk.number, chunk.rows - 1));
    chunk.q = scratch + span.worker * layout->worker_size;
    chunk.k = chunk.q + keys;
    chunk.d_key = chunk.k + keys;
    chunk.v = chunk.d_key + keys;
    chunk.y = chunk.v + values;
    chunk.d_value = chunk.y + values;
    chunk.a = chunk.d_value + values;
    return chunk;
}

/* Where the chunk's row i starts in a tensor. */
static size_t row_offset(const Chunk *chunk, const Tensor *tensor, size_t i) {
    return head_offset(tensor, chunk->head, chunk->layout->heads) +
           (chunk->number * CHUNK + i) * tensor->shape.cols;
}

static Matrix load_features(const Chunk *chunk, int input) {
    const Tensor *x = chunk->node->inputs[input];
    float *features = input == Q ? chunk->q : chunk->k;
    size_t width = chunk->layout->key_width;
    for (size_t i = 0; i < (size_t)chunk->rows; i++)
        node_kernels(chunk->node)
            ->feature_map(features + i * width, x->values + row_offset(chunk, x, i), width);
    return matrix_rows(features, width);
}

static Matrix load_values(const Chunk *chunk) {
    const Tensor *v = chunk->node->inputs[V];
    size_t wide = chunk->layout->wide;
    for (size_t i = 0; i < (size_t)chunk->rows; i++) {
        memcpy(chunk->v + i * wide, v->values + row_offset(chunk, v, i), (wide - 1) * sizeof(float));
        chunk->v[i * wide + wide - 1] = 1;
    }
    return matrix_rows(chunk->v, wide);
}

/* c [m, n] = addend + a b, where a has k columns. */
static void multiply(const Chunk *chunk, float *c, const float *addend, int m, int n, int k, Matrix a,
                     Matrix b) {
    span_multiply(chunk->node, chunk->span,
                  (Product){.m = m, .n = n, .k = k, .a = a, .b = b, .c = c, .c_step = n, .addend = addend});
}

/* c [rows, n] = a b in the rows from `first` up to `end`, and zero in the others. */
static void multiply_rows(const Chunk *chunk, float *c, int first, int end, int n, int k, Matrix a,
                          Matrix b) {
    memset(c, 0, (size_t)first * n * sizeof(float));
    memset(c + (size_t)end * n, 0, (size_t)(chunk->rows - end) * n * sizeof(float));
    if (first < end)
        multiply(chunk, c + (size_t)first * n, NULL, end - first, n, k, matrix_from(a, first, 0), b);
}

/* A chunk's term of S or R: a^T b over the rows from `first` up to `end`. */
static void sum_rows(const Chunk *chunk, float *term, int first, int end, Matrix a, Matrix b) {
    const Layout *layout = chunk->layout;
    if (first < end)
        multiply(chunk, term, NULL, layout->key_width, layout->wide, end - first,
                 matrix_transposed(matrix_from(a, first, 0)), matrix_from(b, first, 0));
    else
        memset(term, 0, layout->sum_size * sizeof(float));
}

/* tril(a b^T) within each document, for a and b [rows, width]. */
static Matrix causal_product(const Chunk *chunk, Matrix a, Matrix b, int width) {
    size_t rows = chunk->rows;
    multiply(chunk, chunk->a, NULL, chunk->rows, chunk->rows, width, a, matrix_transposed(b));
    for (size_t i = 0; i < rows; i++) {
        size_t start = MAX(0, start_in_chunk(chunk->node, chunk->head, chunk->number, (int)i));
        memset(chunk->a + i * rows, 0, start * sizeof(float));
        memset(chunk->a + i * rows + i + 1, 0, (rows - i - 1) * sizeof(float));
    }
    return matrix_rows(chunk->a, rows);
}

static void forward_term(const Node *node, Span span) {
    const Layout *layout = node->options;
    Chunk chunk = chunk_at(node, span, node->scratch);
    sum_rows(&chunk, sum_at(layout, node->saved, chunk.head, chunk.number + 1), chunk.last_start, chunk.rows,
             load_features(&chunk, K), load_values(&chunk));
}

static void forward_sum(const Node *node, Span span) {
    const Layout *layout = node->options;
    size_t size = layout->sum_size;
    for (size_t head = span.first; head < span.first + span.count; head++) {
        float *sum = sum_at(layout, node->saved, head, 0);
        float *carried = node->inputs[CARRIED] ? node->inputs[CARRIED]->values + head * size : NULL;
        if (carried && node->tape->position > 0)
            memcpy(sum, carried, size * sizeof(float));
        else
            memset(sum, 0, size * sizeof(float));
        for (int i = 0; i < layout->chunks; i++, sum += size)
            if (sums_pass(node, head, i))
                node_accumulate(node, sum + size, sum, size);
        if (carried)
            memcpy(carried, sum, size * sizeof(float));
    }
}

static void forward_chunk(const Node *node, Span span) {
    const Layout *layout = node->options;
    Chunk chunk = chunk_at(node, span, node->scratch);
    int rows = chunk.rows, d_k = layout->key_width, wide = layout->wide;
    Matrix q = load_features(&chunk, Q), k = load_features(&chunk, K), v = load_values(&chunk);
    Matrix s = matrix_rows(sum_at(layout, node->saved, chunk.head, chunk.number), wide);
    multiply_rows(&chunk, chunk.y, 0, chunk.old_rows, wide, d_k, q, s);
    multiply(&chunk, chunk.y, chunk.y, rows, wide, rows, causal_product(&chunk, q, k, d_k), v);
    float *z = divisors(&chunk);
    for (size_t i = 0; i < (size_t)rows; i++) {
        const float *y = chunk.y + i * wide;
        z[i] = y[wide - 1] + EPSILON;
        node_kernels(node)->combine(node->output->values + row_offset(&chunk, node->output, i), 1 / z[i], y,
                                    0, y, wide - 1);
    }
}

static void spread_chunks(const Node *node, SpanWork *work) {
    const Layout *layout = node->options;
    size_t rows = MIN(CHUNK, node->output->shape.rows);
    node_spread_singly(node, head_count(node) * layout->chunks, rows * layout->sum_size / 8, work);
}

static void spread_sums(const Node *node, SpanWork *work) {
    const Layout *layout = node->options;
    node_spread(node, head_count(node), layout->chunks * layout->sum_size, work);
}

static void forward(const Node *node) {
    spread_chunks(node, forward_term);
    spread_sums(node, forward_sum);
    spread_chunks(node, forward_chunk);
}

static Matrix load_incoming(const Chunk *chunk) {
    const Kernels *kernels = node_kernels(chunk->node);
    const Tensor *o = chunk->node->output;
    const float *z = divisors(chunk);
    size_t wide = chunk->layout->wide;
    for (size_t i = 0; i < (size_t)chunk->rows; i++) {
        size_t at = row_offset(chunk, o, i);
        kernels->combine(chunk->y + i * wide, 1 / z[i], o->gradient + at, 0, o->gradient + at, wide - 1);
        chunk->y[i * wide + wide - 1] = -kernels->dot(o->gradient + at, o->values + at, wide - 1) / z[i];
    }
    return matrix_rows(chunk->y, wide);
}

static void backward_term(const Node *node, Span span) {
    const Layout *layout = node->options;
    Chunk chunk = chunk_at(node, span, node->backward_scratch);
    sum_rows(&chunk, sum_at(layout, later_sums(node), chunk.head, chunk.number), 0, chunk.old_rows,
             load_features(&chunk, Q), load_incoming(&chunk));
}

static void backward_sum(const Node *node, Span span) {
    const Layout *layout = node->options;
    size_t size = layout->sum_size;
    for (size_t head = span.first; head < span.first + span.count; head++) {
        float *sum = sum_at(layout, later_sums(node), head, layout->chunks);
        memset(sum, 0, size * sizeof(float));
        for (int i = layout->chunks; i-- > 0; sum -= size)
            if (sums_pass(node, head, i))
                node_accumulate(node, sum - size, sum, size);
    }
}

/* Takes dQ or dK, in d_key, back through phi. */
static void add_feature_gradient(const Chunk *chunk, int input, Matrix features) {
    const Tensor *x = chunk->node->inputs[input];
    const Kernels *kernels = node_kernels(chunk->node);
    size_t width = chunk->layout->key_width;
    for (size_t i = 0; i < (size_t)chunk->rows; i++)
        kernels->feature_map_backward(x->gradient + row_offset(chunk, x, i), chunk->d_key + i * width,
                                      features.data + i * width, width);
}

static void backward_chunk(const Node *node, Span span) {
    const Layout *layout = node->options;
    Chunk chunk = chunk_at(node, span, node->backward_scratch);
    int rows = chunk.rows, d_k = layout->key_width, wide = layout->wide, d_v = wide - 1;
    Matrix q = load_features(&chunk, Q), k = load_features(&chunk, K), v = load_values(&chunk);
    Matrix g = load_incoming(&chunk), d_a = causal_product(&chunk, g, v, wide);
    Matrix s = matrix_rows(sum_at(layout, node->saved, chunk.head, chunk.number), wide);
    Matrix r = matrix_rows(sum_at(layout, later_sums(node), chunk.head, chunk.number + 1), wide);

    multiply_rows(&chunk, chunk.d_key, 0, chunk.old_rows, d_k, wide, g, matrix_transposed(s));
    multiply(&chunk, chunk.d_key, chunk.d_key, rows, d_k, rows, d_a, k);
    add_feature_gradient(&chunk, Q, q);

    multiply_rows(&chunk, chunk.d_key, chunk.last_start, rows, d_k, wide, v, matrix_transposed(r));
    multiply(&chunk, chunk.d_key, chunk.d_key, rows, d_k, rows, matrix_transposed(d_a), q);
    add_feature_gradient(&chunk, K, k);

    Matrix a = causal_product(&chunk, q, k, d_k); /* in the place of dA */
    multiply_rows(&chunk, chunk.d_value, chunk.last_start, rows, d_v, d_k, k, r);
    multiply(&chunk, chunk.d_value, chunk.d_value, rows, d_v, rows, matrix_transposed(a), g);
    for (size_t i = 0; i < (size_t)rows; i++)
        node_accumulate(node, node->inputs[V]->gradient + row_offset(&chunk, node->inputs[V], i),
                        chunk.d_value + i * d_v, d_v);
}

static void backward(const Node *node) {
    spread_chunks(node, backward_term);
    spread_sums(node, backward_sum);
    spread_chunks(node, backward_chunk);
}

static const Op linear_attention = {"linear_attention", forward, backward, 0};

Tensor *scrawl_linear_attention(Tape *tape, Tensor *q, Tensor *k, Tensor *v, int heads) {
    Tensor *inputs[MAX_INPUTS] = {q, k, v};
    if (!tape_accepts(tape, &linear_attention, "fff", inputs) ||
        !heads_fit(tape, &linear_attention, q, k, v, NULL, heads, 1))
        return NULL;
    if (q->shape.rows != k->shape.rows)
        return tape_mismatch(tape, &linear_attention, "q and k must have one length", q, k);
    int rows = q->shape.rows, d_k = k->shape.cols / heads, d_v = v->shape.cols / heads;
    size_t all_heads = (size_t)q->shape.batch * heads, wide = (size_t)d_v + 1;
    Layout layout = {.heads = heads,
                     .chunks = divide_up(rows, CHUNK),
                     .key_width = d_k,
                     .wide = (int)wide,
                     .sum_size = d_k * wide,
                     .worker_size = CHUNK * (3 * (d_k + wide) + CHUNK)};
    inputs[STARTS] = tape->starts;
    if (tape->cache)
        inputs[CARRIED] = tape_cached(tape, (Shape){q->shape.batch, k->shape.cols, layout.wide});
    Node *node = tape_record(tape, &linear_attention, inputs, v->shape, &layout, sizeof layout);
    if (!node)
        return NULL;
    size_t sums = size_multiply(size_multiply(all_heads, (size_t)layout.chunks + 1), layout.sum_size);
    node->saved_size = size_add(sums, all_heads * rows);
    node->scratch_size = tape->machine.threads * layout.worker_size;
    node->backward_scratch_size = size_add(node->scratch_size, sums);
    node->flops =
        (double)all_heads * rows * (4.0 * d_k * d_v + (MIN(CHUNK, rows) + 1.0) * (d_k + (double)d_v));
    return node->output;
}
