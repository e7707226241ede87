/* A linear layer, with an optional residual.     x: [rows, in]; W: [out, in]; r, y: [rows, out]
 *
 *   y = x W^T + r        y_ro = sum_i x_ri W_oi + r_ro
 *
 * x_ri reaches every y_ro of its row through W_oi, and W_oi reaches every y_ro of its column through
 * x_ri. Summing the incoming gradient g along those paths gives two more products:
 *
 *   dx = g W        dW = g^T x        dr = g
 *
 * So backward costs twice what forward does. The residual, and the sums into dx and dW, are added
 * while each tile of the product is still in registers. The first term of dx or dW is simply written.
 * A frozen W needs no dW, which saves a product, and then x need not be kept for backward either.
 */
#include "autograd/span.h"
#include "kernels/product.h"
#include "scrawl/ops.h"

static const float *packed(const Tensor *weight, PackedFor use) {
    return weight->kind == TENSOR_PARAMETER ? packing_panels(weight->tape->packing, weight->entry, use)
                                            : NULL;
}

static void forward(const Node *node) {
    const Tensor *x = node->inputs[0], *weight = node->inputs[1], *residual = node->inputs[2];
    int rows = (int)tensor_rows(x), in = weight->shape.cols, out = weight->shape.rows;
    Product y = {.m = rows,
                 .n = out,
                 .k = in,
                 .a = matrix_rows(x->values, in),
                 .b = matrix_transposed(matrix_rows(weight->values, in)),
                 .b_panels = packed(weight, PACKED_FORWARD),
                 .c = node->output->values,
                 .c_step = out,
                 .addend = residual ? residual->values : NULL,
                 .scale = 1};
    product_run(&node->tape->machine, y, node->tape->product_scratch);
}

static void backward_residual(const Node *node, Span span) {
    node_accumulate(node, node->inputs[2]->gradient + span.first, node->output->gradient + span.first,
                    span.count);
}

static void backward(const Node *node) {
    const Tensor *x = node->inputs[0], *weight = node->inputs[1];
    int rows = (int)tensor_rows(x), in = weight->shape.cols, out = weight->shape.rows;
    Matrix g = matrix_rows(node->output->gradient, out);
    if (node->inputs[2] && !node->inputs[2]->fixed)
        node_spread_elements(node, backward_residual);
    Product dx = {.m = rows,
                  .n = in,
                  .k = out,
                  .a = g,
                  .b = matrix_rows(weight->values, in),
                  .b_panels = packed(weight, PACKED_BACKWARD),
                  .c = x->gradient,
                  .c_step = in,
                  .addend = node_gradient_so_far(node, 0),
                  .scale = 1};
    Product d_weight = {.m = out,
                        .n = in,
                        .k = rows,
                        .a = matrix_transposed(g),
                        .b = matrix_rows(x->values, in),
                        .c = weight->gradient,
                        .c_step = in,
                        .addend = node_gradient_so_far(node, 1),
                        .scale = 1};
    if (!weight->fixed)
        product_run(&node->tape->machine, d_weight, node->tape->product_scratch);
    if (!x->fixed)
        product_run(&node->tape->machine, dx, node->tape->product_scratch);
}

static const Op linear = {"linear", forward, backward, INPUT(2) | OUTPUT};
static const Op frozen_linear = {"linear", forward, backward, INPUT(0) | INPUT(2) | OUTPUT};

Tensor *scrawl_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *residual) {
    Tensor *inputs[MAX_INPUTS] = {x, weight, residual};
    if (!tape_accepts(tape, &linear, "ffF", inputs))
        return NULL;
    if (weight->shape.batch != 1 || weight->shape.cols != x->shape.cols)
        return tape_mismatch(tape, &linear, "x [b, n, in] needs a weight [1, out, in]", x, weight);
    Node *node = tape_record(tape, weight->fixed ? &frozen_linear : &linear, inputs,
                             (Shape){x->shape.batch, x->shape.rows, weight->shape.rows}, NULL, 0);
    if (!node)
        return NULL;
    if (residual && !same_shape(residual->shape, node->output->shape))
        return tape_mismatch(tape, &linear, "the result and the residual must have one shape", node->output,
                             residual);
    /* Tested first: threads that share a finished model may read its parameters but not write. */
    if (weight->kind == TENSOR_PARAMETER && !tape->parameters->entries[weight->entry].multiplied)
        tape->parameters->entries[weight->entry].multiplied = true;
    if (x != weight && residual != x && residual != weight) /* a tensor given twice gets two terms */
        node->can_overwrite = INPUT(0) | INPUT(1);
    node->skips_fixed = true;
    node->flops = 2 * (double)tensor_rows(x) * (double)tensor_size(weight);
    return node->output;
}
