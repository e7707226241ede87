/* Token shift: each channel blends in the position before.     x, y: [batch, rows, n]; mix m: [n]
 *
 *   y[p] = (1 - m) x[p] + m x[p - 1],        x[-1] = 0, at each document's start
 *
 * A character says little alone, and this gives every layer pairs of them without spending a head.
 *
 * x[p] appears in y[p] and in y[p + 1], so it collects the incoming gradient g from both:
 *
 *   dx[p] = (1 - m) g[p] + m g[p + 1]        dm = sum_p g[p] (x[p - 1] - x[p])
 */
#include "autograd/span.h"
#include "ops/documents.h"
#include "ops/history.h"
#include "scrawl/ops.h"

/* Whether a row has one before it in its document. */
static bool follows(const Node *node, size_t row) {
    return row < tensor_rows(node->output) && document_position(node->inputs[2], node->output, row) > 0;
}

static void forward_rows(const Node *node, Span span) {
    const Tensor *history = node->inputs[0], *mix = node->inputs[1], *y = node->output;
    size_t n = y->shape.cols;
    for (size_t row = span.first; row < span.first + span.count; row++) {
        size_t position = node->tape->position + row % y->shape.rows;
        const float *x = history->values + (row / y->shape.rows * history->shape.rows + position) * n;
        node_kernels(node)->shift(y->values + row * n, x, follows(node, row) ? x - n : NULL, mix->values, n);
    }
}

static void backward_rows(const Node *node, Span span) {
    const Tensor *x = node->inputs[0], *mix = node->inputs[1];
    size_t n = x->shape.cols;
    for (size_t row = span.first; row < span.first + span.count; row++) {
        const float *values = x->values + row * n, *g = node->output->gradient + row * n;
        node_kernels(node)->shift_backward(x->gradient + row * n, span_sum(node, span, mix), g,
                                           follows(node, row + 1) ? g + n : NULL, values,
                                           follows(node, row) ? values - n : NULL, mix->values, n);
    }
}

static void forward(const Node *node) {
    node_spread_rows(node, forward_rows);
}

static void backward(const Node *node) {
    node_spread_summing(node, tensor_rows(node->output), node->output->shape.cols, backward_rows,
                        node->inputs[1]);
}

static const Op token_shift = {"token_shift", forward, backward, OUTPUT};

Tensor *scrawl_token_shift(Tape *tape, Tensor *x, Tensor *mix) {
    Tensor *inputs[MAX_INPUTS] = {x, mix};
    if (!tape_accepts(tape, &token_shift, "ff", inputs))
        return NULL;
    if (!same_shape(mix->shape, (Shape){1, 1, x->shape.cols}))
        return tape_mismatch(tape, &token_shift, "mix must be one row of x's width", x, mix);
    inputs[0] = history_of(tape, x);
    inputs[2] = tape->starts;
    Node *node = tape_record(tape, &token_shift, inputs, x->shape, NULL, 0);
    if (node)
        node_reserve_sums(node, mix);
    return node_output(node);
}
