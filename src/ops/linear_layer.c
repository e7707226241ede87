/* linear.c with a bias, a low-rank adapter, or both.        b: [out]; A: [rank, in]; B: [out, rank]
 *
 *   y = x W^T + r + h B^T + b        h = s x A^T
 *
 * The adapter (LoRA: Hu et al., 2021) is two thin linear layers beside W, with a constant scale s. Together
 * they act as the one weight W + s B A. Backward takes linear.c's rules through B and then through A, and the
 * bias, which is added to every row, collects all rows of the incoming gradient g:
 *
 *   dB = g^T h        d = s g B        dA = d^T x        dx += d A        db = sum over rows of g
 *
 * With W frozen, backward has just one product of that size, g W, and W needs no optimizer state. This is
 * one op instead of four so that all terms of y are summed in one array.
 */
#include "ops/linear_layer.h"

#include "autograd/span.h"
#include "ops/linear.h"
#include "ops/weight.h"
#include "scrawl/ops.h"

enum { X = LINEAR_X, BIAS = LINEAR_INPUTS, LORA_A, LORA_B };

static float lora_scale(const Node *node) {
    return *(const float *)node->options;
}

static void add_bias(const Node *node, Span span) {
    size_t out = node->output->shape.cols;
    for (size_t row = span.first; row < span.first + span.count; row++)
        node_accumulate(node, node->output->values + row * out, node->inputs[BIAS]->values, out);
}

static void forward(const Node *node) {
    float *y = node->output->values, *h = node->saved;
    linear_forward(node);
    if (node->inputs[LORA_A]) {
        weight_forward(node, LORA_A, node->inputs[X]->values, lora_scale(node), NULL, h);
        weight_forward(node, LORA_B, h, 1, y, y);
    }
    if (node->inputs[BIAS])
        node_spread_rows(node, add_bias);
}

/* A span is a range of columns, so each sum stays on one thread. */
static void backward_bias(const Node *node, Span span) {
    for (size_t row = 0; row < tensor_rows(node->output); row++)
        node_accumulate(node, node->inputs[BIAS]->gradient + span.first,
                        node->output->gradient + row * node->output->shape.cols + span.first, span.count);
}

static void backward_adapter(const Node *node) {
    const Tensor *x = node->inputs[X];
    const float *g = node->output->gradient, *h = node->saved;
    float *d = node->backward_scratch;
    weight_add_gradient(node, LORA_B, g, h);
    weight_backward(node, LORA_B, g, lora_scale(node), NULL, d);
    weight_add_gradient(node, LORA_A, d, x->values);
    if (!x->fixed)
        weight_backward(node, LORA_A, d, 1, x->gradient, x->gradient);
}

static void backward(const Node *node) {
    if (node->inputs[BIAS] && !node->inputs[BIAS]->fixed)
        node_spread(node, node->output->shape.cols, tensor_rows(node->output), backward_bias);
    linear_backward(node);
    if (node->inputs[LORA_A])
        backward_adapter(node);
}

enum { NEVER_READ = INPUT(LINEAR_RESIDUAL) | INPUT(BIAS) | OUTPUT };
static const Op op = {"linear", forward, backward, NEVER_READ};
static const Op frozen_op = {"linear", forward, backward, NEVER_READ | INPUT(X)};

Tensor *linear_layer(Tape *tape, Tensor *x, LinearLayer layer) {
    Tensor *weight = layer.weight, *a = layer.lora_a, *b = layer.lora_b;
    if (!layer.bias && !a && !b)
        return scrawl_linear(tape, x, weight, layer.residual);
    Tensor *inputs[MAX_INPUTS] = {x, weight, layer.residual, layer.bias, a, b};
    if (!tape_accepts(tape, &op, a || b ? "ffFFff" : "ffFF", inputs))
        return NULL;
    int in = weight->shape.cols, out = weight->shape.rows, rank = a ? a->shape.rows : 0;
    if (layer.bias && !same_shape(layer.bias->shape, (Shape){1, 1, out}))
        return tape_mismatch(tape, &op, "a weight [1, out, in] needs a bias [1, 1, out]", weight, layer.bias);
    if (a && !(same_shape(a->shape, (Shape){1, rank, in}) && same_shape(b->shape, (Shape){1, out, rank})))
        return tape_mismatch(tape, &op, "an adapter must be [1, rank, in] and [1, out, rank]", a, b);
    Node *node = linear_record(tape, weight->fixed && !a ? &frozen_op : &op, inputs, &layer.lora_scale,
                               sizeof layer.lora_scale);
    if (!node)
        return NULL;
    node->can_overwrite &= ~INPUT(BIAS);
    if (a) {
        weight_prepare(node, LORA_A);
        weight_prepare(node, LORA_B);
        node->saved_size = node->backward_scratch_size = tensor_rows(x) * rank; /* h and d */
    }
    return node->output;
}
