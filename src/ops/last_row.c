/* The last row of each sequence.          x: [batch, rows, n]; y: [batch, 1, n]
 *
 *   y[b] = x[b, rows - 1]
 *
 * Of a prompt, only that row has to reach the head. Decoding has no backward pass.
 */
#include "ops/last_row.h"

#include <string.h>

static void forward(const Node *node) {
    const Tensor *x = node->inputs[0];
    size_t n = x->shape.cols;
    for (size_t b = 0; b < (size_t)x->shape.batch; b++)
        memcpy(node->output->values + b * n, x->values + ((b + 1) * x->shape.rows - 1) * n,
               n * sizeof(float));
}

static const Op last = {"last_row", forward, NULL, ALL_INPUTS | OUTPUT};

Tensor *last_row(Tape *tape, Tensor *x) {
    Tensor *inputs[MAX_INPUTS] = {x};
    return node_output(tape_record(tape, &last, inputs, (Shape){x->shape.batch, 1, x->shape.cols}, NULL, 0));
}
