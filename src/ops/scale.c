/* Multiplying by a constant.                 x, y: any shape
 *
 *   y = a x
 *
 * dy/dx is a times the identity, so the incoming gradient g is scaled alike:
 *
 *   dx = a g
 */
#include "ops/scale.h"

#include "autograd/span.h"

static void forward_elements(const Node *node, Span span) {
    const float *x = node->inputs[0]->values + span.first, factor = *(const float *)node->options;
    node_kernels(node)->combine(node->output->values + span.first, factor, x, 0, x, span.count);
}

static void backward_elements(const Node *node, Span span) {
    float *dx = node->inputs[0]->gradient + span.first, factor = *(const float *)node->options;
    node_kernels(node)->combine(dx, 1, dx, factor, node->output->gradient + span.first, span.count);
}

static void forward(const Node *node) {
    node_spread_elements(node, forward_elements);
}

static void backward(const Node *node) {
    node_spread_elements(node, backward_elements);
}

static const Op scale = {"scale", forward, backward, ALL_INPUTS | OUTPUT};

Tensor *scale_by(Tape *tape, Tensor *x, float factor) {
    Tensor *inputs[MAX_INPUTS] = {x};
    if (!tape_accepts(tape, &scale, "f", inputs))
        return NULL;
    return node_output(tape_record(tape, &scale, inputs, x->shape, &factor, sizeof factor));
}
