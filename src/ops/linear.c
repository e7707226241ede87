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
 *
 * A bias b is added to every row, so db is the sum of the rows of g. A low-rank adapter (LoRA: Hu et al.,
 * 2021) is two thin layers of the same kind beside W, with A: [rank, in], B: [out, rank] and a scale s:
 *
 *   h = s x A^T        y += h B^T
 */
#include "ops/linear.h"

#include <string.h>

#include "autograd/span.h"
#include "kernels/product.h"
#include "scrawl/ops.h"

enum { X, WEIGHT, RESIDUAL, BIAS, LORA_A, LORA_B };

/* c = addend + scale * a W^T going forward, and addend + scale * a W going backward. */
static void multiply(const Node *node, int input, PackedFor use, const float *a, float scale,
                     const float *addend, float *c) {
    const Tensor *weight = node->inputs[input];
    const Tape *tape = node->tape;
    bool forward = use == PACKED_FORWARD;
    int k = forward ? weight->shape.cols : weight->shape.rows;
    int n = forward ? weight->shape.rows : weight->shape.cols;
    Product product = {.m = (int)tensor_rows(node->output),
                       .n = n,
                       .k = k,
                       .a = matrix_rows(a, k),
                       .c = c,
                       .c_step = n,
                       .addend = addend,
                       .scale = scale};
    if (weight->kind == TENSOR_PARAMETER)
        product.b_panels = packing_panels(tape->packing, weight->entry, use);
    /* Decoding streams whatever it has not packed. */
    if (tensor_is_view(weight) || (tape->cache && !product.b_panels && !tape->machine.blas)) {
        product.b_view = forward ? view_transposed(tensor_view(weight)) : tensor_view(weight);
    } else {
        Matrix w = matrix_rows(weight->values, weight->shape.cols);
        product.b = forward ? matrix_transposed(w) : w;
    }
    product_run(&tape->machine, product, tape->product_scratch);
}

/* dW += g^T x */
static void add_weight_gradient(const Node *node, int input, const float *g, const float *x) {
    const Tensor *weight = node->inputs[input];
    Product product = {.m = weight->shape.rows,
                       .n = weight->shape.cols,
                       .k = (int)tensor_rows(node->output),
                       .a = matrix_transposed(matrix_rows(g, weight->shape.rows)),
                       .b = matrix_rows(x, weight->shape.cols),
                       .c = weight->gradient,
                       .c_step = weight->shape.cols,
                       .addend = node_gradient_so_far(node, input),
                       .scale = 1};
    if (!weight->fixed)
        product_run(&node->tape->machine, product, node->tape->product_scratch);
}

static float lora_scale(const Node *node) {
    return *(const float *)node->options;
}

static void add_bias(const Node *node, Span span) {
    size_t out = node->output->shape.cols;
    for (size_t row = span.first; row < span.first + span.count; row++)
        node_accumulate(node, node->output->values + row * out, node->inputs[BIAS]->values, out);
}

static void forward(const Node *node) {
    const Tensor *residual = node->inputs[RESIDUAL];
    const float *x = node->inputs[X]->values;
    float *y = node->output->values, *h = node->saved;
    multiply(node, WEIGHT, PACKED_FORWARD, x, 1, residual ? residual->values : NULL, y);
    if (node->inputs[LORA_A]) {
        multiply(node, LORA_A, PACKED_FORWARD, x, lora_scale(node), NULL, h);
        multiply(node, LORA_B, PACKED_FORWARD, h, 1, y, y);
    }
    if (node->inputs[BIAS])
        node_spread_rows(node, add_bias);
}

static void backward_residual(const Node *node, Span span) {
    float *dr = node->inputs[RESIDUAL]->gradient + span.first;
    const float *g = node->output->gradient + span.first;
    if (node->overwrites & INPUT(RESIDUAL))
        memcpy(dr, g, span.count * sizeof *dr);
    else
        node_accumulate(node, dr, g, span.count);
}

/* A span is a range of columns, so each sum stays on one thread. */
static void backward_bias(const Node *node, Span span) {
    for (size_t row = 0; row < tensor_rows(node->output); row++)
        node_accumulate(node, node->inputs[BIAS]->gradient + span.first,
                        node->output->gradient + row * node->output->shape.cols + span.first, span.count);
}

static void backward(const Node *node) {
    const Tensor *x = node->inputs[X];
    const float *g = node->output->gradient;
    if (node->inputs[RESIDUAL] && !node->inputs[RESIDUAL]->fixed)
        node_spread_elements(node, backward_residual);
    if (node->inputs[BIAS] && !node->inputs[BIAS]->fixed)
        node_spread(node, node->output->shape.cols, tensor_rows(x), backward_bias);
    add_weight_gradient(node, WEIGHT, g, x->values);
    if (!x->fixed)
        multiply(node, WEIGHT, PACKED_BACKWARD, g, 1, node_gradient_so_far(node, X), x->gradient);
    if (!node->inputs[LORA_A])
        return;
    float *d_low = node->backward_scratch; /* the gradient of x A^T */
    add_weight_gradient(node, LORA_B, g, node->saved);
    multiply(node, LORA_B, PACKED_BACKWARD, g, lora_scale(node), NULL, d_low);
    add_weight_gradient(node, LORA_A, d_low, x->values);
    if (!x->fixed)
        multiply(node, LORA_A, PACKED_BACKWARD, d_low, 1, x->gradient, x->gradient);
}

static const Op linear = {"linear", forward, backward, INPUT(RESIDUAL) | INPUT(BIAS) | OUTPUT};
static const Op frozen_linear = {"linear", forward, backward,
                                 INPUT(X) | INPUT(RESIDUAL) | INPUT(BIAS) | OUTPUT};

static bool shapes_fit(Tape *tape, const Tensor *x, LinearLayer layer) {
    const Tensor *weight = layer.weight, *a = layer.lora_a, *b = layer.lora_b;
    int in = x->shape.cols, out = weight->shape.rows;
    Tensor result = {.shape = {x->shape.batch, x->shape.rows, out}};
    if (weight->shape.batch != 1 || weight->shape.cols != in)
        tape_mismatch(tape, &linear, "x [b, n, in] needs a weight [1, out, in]", x, weight);
    else if (layer.residual && !same_shape(layer.residual->shape, result.shape))
        tape_mismatch(tape, &linear, "the result and the residual must have one shape", &result,
                      layer.residual);
    else if (layer.bias && !same_shape(layer.bias->shape, (Shape){1, 1, out}))
        tape_mismatch(tape, &linear, "a weight [1, out, in] needs a bias [1, 1, out]", weight, layer.bias);
    else if (a && !(same_shape(a->shape, (Shape){1, a->shape.rows, in}) &&
                    same_shape(b->shape, (Shape){1, out, a->shape.rows})))
        tape_mismatch(tape, &linear, "an adapter must be [1, rank, in] and [1, out, rank]", a, b);
    return tape->error.status == SCRAWL_OK;
}

/* A tensor that is given twice gets two terms, so neither may be simply written. */
static bool all_differ(Tensor *const inputs[MAX_INPUTS]) {
    for (int i = 0; i < MAX_INPUTS; i++)
        for (int j = 0; j < i; j++)
            if (inputs[i] && inputs[i] == inputs[j])
                return false;
    return true;
}

static void count_product(Node *node, const Tensor *weight) {
    Parameter *entries = node->tape->parameters->entries;
    /* Tested first: threads that share a finished model may read its parameters but not write. */
    if (weight->kind == TENSOR_PARAMETER && !entries[weight->entry].multiplied)
        entries[weight->entry].multiplied = true;
    double flops = 2 * (double)tensor_rows(node->output) * (double)tensor_size(weight);
    node->flops += flops;
    node->spared_flops += flops * (weight->fixed + node->inputs[X]->fixed);
}

Tensor *linear_layer(Tape *tape, Tensor *x, LinearLayer layer) {
    Tensor *inputs[MAX_INPUTS] = {x, layer.weight, layer.residual, layer.bias, layer.lora_a, layer.lora_b};
    bool adapted = layer.lora_a || layer.lora_b;
    if (!tape_accepts(tape, &linear, adapted ? "ffFFff" : "ffFF", inputs) || !shapes_fit(tape, x, layer))
        return NULL;
    Node *node = tape_record(tape, layer.weight->fixed && !adapted ? &frozen_linear : &linear, inputs,
                             (Shape){x->shape.batch, x->shape.rows, layer.weight->shape.rows},
                             &layer.lora_scale, sizeof layer.lora_scale);
    if (!node)
        return NULL;
    node->can_overwrite = all_differ(inputs) ? ALL_INPUTS & ~INPUT(BIAS) : 0;
    node->reads_views = INPUT(WEIGHT) | INPUT(LORA_A) | INPUT(LORA_B);
    node->skips_fixed = true;
    count_product(node, layer.weight);
    if (adapted) {
        count_product(node, layer.lora_a);
        count_product(node, layer.lora_b);
        node->saved_size = node->backward_scratch_size = tensor_rows(x) * layer.lora_a->shape.rows;
    }
    return node->output;
}

Tensor *scrawl_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *residual) {
    return linear_layer(tape, x, (LinearLayer){.weight = weight, .residual = residual});
}

bool linear_take_back(Tape *tape, const Tensor *y, Tensor **x, Tensor **weight) {
    const Node *node = tape->last;
    if (!node || y != node->output || y != tape->newest || y->name || node->op->forward != forward ||
        node->inputs[RESIDUAL] || node->inputs[BIAS] || node->inputs[LORA_A])
        return false;
    *x = node->inputs[X];
    *weight = node->inputs[WEIGHT];
    tape_drop_last(tape);
    return true;
}
