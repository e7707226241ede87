/* Adding a table of positions.           x, y: [batch, rows, n]; table: [positions, n]
 *
 *   y[b, p] = x[b, p] + table[p]
 *
 * Every sequence uses the same row of the table, so that row collects the gradient g of them all:
 *
 *   dx = g        dtable[p] = sum_b g[b, p]
 *
 * With documents, p counts from the start of each, and the sum runs over them.
 */
#include "autograd/span.h"
#include "ops/documents.h"
#include "scrawl/ops.h"

enum { X, TABLE, STARTS };

static void forward_rows(const Node *node, Span span) {
    const Tensor *x = node->inputs[X], *table = node->inputs[TABLE];
    size_t n = x->shape.cols;
    for (size_t row = span.first; row < span.first + span.count; row++)
        node_kernels(node)->combine(node->output->values + row * n, 1, x->values + row * n, 1,
                                    table->values + document_position(node->inputs[STARTS], x, row) * n, n);
}

/* A span is a range of positions, so no two threads add to one row of the table. */
static void backward_positions(const Node *node, Span span) {
    const Tensor *x = node->inputs[X], *table = node->inputs[TABLE];
    size_t n = x->shape.cols;
    for (size_t row = 0; row < tensor_rows(x); row++) {
        size_t position = document_position(node->inputs[STARTS], x, row);
        if (position < span.first || position >= span.first + span.count)
            continue;
        node_accumulate(node, x->gradient + row * n, node->output->gradient + row * n, n);
        if (table->gradient) /* sinusoids are constant */
            node_accumulate(node, table->gradient + position * n, node->output->gradient + row * n, n);
    }
}

static void forward(const Node *node) {
    node_spread_rows(node, forward_rows);
}

static void backward(const Node *node) {
    Shape shape = node->output->shape;
    node_spread(node, shape.rows, (size_t)shape.batch * shape.cols, backward_positions);
}

static const Op add_positions = {"add_positions", forward, backward, INPUT(X) | INPUT(TABLE) | OUTPUT};

Tensor *scrawl_add_positions(Tape *tape, Tensor *x, Tensor *table) {
    Tensor *inputs[MAX_INPUTS] = {x, table};
    if (!tape_accepts(tape, &add_positions, "ff", inputs))
        return NULL;
    if (table->shape.batch != 1 || table->shape.cols != x->shape.cols ||
        table->shape.rows < tape_positions(tape, x))
        return tape_mismatch(tape, &add_positions, "the table needs a row of x's width for each position", x,
                             table);
    inputs[STARTS] = tape->starts;
    return node_output(tape_record(tape, &add_positions, inputs, x->shape, NULL, 0));
}
