/* Adding a table of positions.           x, y: [batch, rows, n]; table: [positions, n]
 *
 *   y[b, p] = x[b, p] + table[p]
 *
 * Every sequence uses the same row of the table, so that row collects the gradient g of them all:
 *
 *   dx = g        dtable[p] = sum_b g[b, p]
 */
#include "autograd/span.h"
#include "scrawl/ops.h"

/* A span is a range of positions, so no two threads add to one row of the table. */
static void forward_positions(const Node *node, Span span) {
    const Tensor *x = node->inputs[0], *table = node->inputs[1];
    size_t n = x->shape.cols;
    const float *rows = table->values + (node->tape->position + span.first) * n;
    for (size_t b = 0; b < (size_t)x->shape.batch; b++) {
        size_t at = (b * x->shape.rows + span.first) * n;
        node_kernels(node)->combine(node->output->values + at, 1, x->values + at, 1, rows, span.count * n);
    }
}

static void backward_positions(const Node *node, Span span) {
    const Tensor *x = node->inputs[0], *table = node->inputs[1];
    size_t n = x->shape.cols;
    for (size_t b = 0; b < (size_t)x->shape.batch; b++) {
        size_t at = (b * x->shape.rows + span.first) * n;
        node_accumulate(node, x->gradient + at, node->output->gradient + at, span.count * n);
        if (table->gradient) /* sinusoids are constant */
            node_accumulate(node, table->gradient + span.first * n, node->output->gradient + at,
                            span.count * n);
    }
}

static void forward(const Node *node) {
    Shape shape = node->output->shape;
    node_spread(node, shape.rows, (size_t)shape.batch * shape.cols, forward_positions);
}

static void backward(const Node *node) {
    Shape shape = node->output->shape;
    node_spread(node, shape.rows, (size_t)shape.batch * shape.cols, backward_positions);
}

static const Op add_positions = {"add_positions", forward, backward, ALL_INPUTS | OUTPUT};

Tensor *scrawl_add_positions(Tape *tape, Tensor *x, Tensor *table) {
    Tensor *inputs[MAX_INPUTS] = {x, table};
    if (!tape_accepts(tape, &add_positions, "ff", inputs))
        return NULL;
    if (table->shape.batch != 1 || table->shape.cols != x->shape.cols ||
        table->shape.rows < tape_positions(tape, x))
        return tape_mismatch(tape, &add_positions, "the table needs a row of x's width for each position", x,
                             table);
    return node_output(tape_record(tape, &add_positions, inputs, x->shape, NULL, 0));
}
