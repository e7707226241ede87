/* The product of two matrices, for each of a batch.      A: [n, k]; B: [k, m]; Y: [n, m]
 *
 *   Y = s A B        Y_ij = s sum_p A_ip B_pj
 *
 * dY_ij/dA_ip = s B_pj and dY_ij/dB_pj = s A_ip. With the incoming gradient G:
 *
 *   dA = s G B^T        dB = s A^T G
 *
 * Where B is stored transposed, so is its gradient: dB^T = s G^T A.
 */
#include <math.h>

#include "autograd/span.h"
#include "kernels/product.h"
#include "scrawl/ops.h"

typedef struct {
    bool transpose;
    float scale;
} Options;

/* Matrix `index` of a batch, from a tensor's values or its gradient. */
static float *matrix_at(const Tensor *tensor, float *data, int index) {
    return data + (size_t)index * tensor->shape.rows * tensor->shape.cols;
}

static Matrix operand(const Tensor *tensor, float *data, int index, bool transpose) {
    Matrix matrix = matrix_rows(matrix_at(tensor, data, index), tensor->shape.cols);
    return transpose ? matrix_transposed(matrix) : matrix;
}

/* result (+)= s a b, where `result` has the shape of one matrix of `like`. */
static void multiply_into(const Node *node, float *result, const Tensor *like, bool add, Matrix a, Matrix b,
                          int k) {
    const Options *options = node->options;
    Product product = {.m = like->shape.rows,
                       .n = like->shape.cols,
                       .k = k,
                       .a = a,
                       .b = b,
                       .c = result,
                       .c_step = like->shape.cols,
                       .addend = add ? result : NULL,
                       .scale = options->scale};
    product_run(&node->tape->machine, product, node->tape->product_scratch);
}

static void forward(const Node *node) {
    const Options *options = node->options;
    const Tensor *a = node->inputs[0], *b = node->inputs[1], *y = node->output;
    for (int i = 0; i < y->shape.batch; i++)
        multiply_into(node, matrix_at(y, y->values, i), y, false, operand(a, a->values, i, false),
                      operand(b, b->values, i, options->transpose), a->shape.cols);
}

static void backward(const Node *node) {
    const Options *options = node->options;
    const Tensor *a = node->inputs[0], *b = node->inputs[1], *y = node->output;
    for (int i = 0; i < y->shape.batch; i++) {
        Matrix g = operand(y, y->gradient, i, false), left = operand(a, a->values, i, false);
        float *da = matrix_at(a, a->gradient, i), *db = matrix_at(b, b->gradient, i);
        multiply_into(node, da, a, true, g, operand(b, b->values, i, !options->transpose), y->shape.cols);
        if (options->transpose)
            multiply_into(node, db, b, true, matrix_transposed(g), left, y->shape.rows);
        else
            multiply_into(node, db, b, true, matrix_transposed(left), g, y->shape.rows);
    }
}

static const Op matmul = {"matmul", forward, backward, OUTPUT};

Tensor *scrawl_matmul(Tape *tape, Tensor *left, Tensor *right, bool transpose, float scale) {
    Tensor *inputs[MAX_INPUTS] = {left, right};
    if (!tape_accepts(tape, &matmul, "ff", inputs))
        return NULL;
    int k = transpose ? right->shape.cols : right->shape.rows,
        m = transpose ? right->shape.rows : right->shape.cols;
    if (left->shape.batch != right->shape.batch || left->shape.cols != k)
        return tape_mismatch(
            tape, &matmul, transpose ? "[b, n, k] needs a transposed [b, m, k]" : "[b, n, k] needs [b, k, m]",
            left, right);
    if (!isfinite(scale))
        return tape_fail(tape, SCRAWL_BAD_USAGE, "matmul: the scale must be finite, not %g", scale);
    Options options = {transpose, scale};
    Node *node = tape_record(tape, &matmul, inputs, (Shape){left->shape.batch, left->shape.rows, m}, &options,
                             sizeof options);
    if (node)
        node->flops = 2 * (double)tensor_size(left) * m;
    return node_output(node);
}
