/* Softmax along the last axis.                      x, y: [rows, n]
 *
 *   y_i = exp(x_i - max x) / sum_j exp(x_j - max x)
 *
 * The Jacobian is dy_i/dx_j = y_i (delta_ij - y_j). Multiplying the incoming
 * gradient g by it needs no n x n matrix:
 *
 *   dx_j = y_j (g_j - sum_i g_i y_i)
 */
#include "autograd/span.h"
#include "scrawl/ops.h"

static void forward_rows(const Node *node, Span span) {
    size_t n = node->output->shape.cols;
    for (size_t at = span.first * n; at < (span.first + span.count) * n; at += n)
        node_kernels(node)->softmax(node->output->values + at, node->inputs[0]->values + at, n);
}

static void backward_rows(const Node *node, Span span) {
    const Tensor *x = node->inputs[0], *y = node->output;
    size_t n = y->shape.cols;
    for (size_t at = span.first * n; at < (span.first + span.count) * n; at += n)
        node_kernels(node)->softmax_backward(x->gradient + at, y->gradient + at, y->values + at, n);
}

static void forward(const Node *node) {
    node_spread_rows(node, forward_rows);
}

static void backward(const Node *node) {
    node_spread_rows(node, backward_rows);
}

static const Op softmax = {"softmax", forward, backward, ALL_INPUTS};

Tensor *scrawl_softmax(Tape *tape, Tensor *x) {
    Tensor *inputs[MAX_INPUTS] = {x};
    if (!tape_accepts(tape, &softmax, "f", inputs))
        return NULL;
    return node_output(tape_record(tape, &softmax, inputs, x->shape, NULL, 0));
}
