/* The other mixers from their definitions, with every weight written out. */
#include <math.h>

#include "support/reference.h"

/* weights [b, n, heads * m] times v, head by head. */
static Array weighted_values(Array weights, Array v, int heads) {
    Array out = array_zeros(v.batch, weights.rows, v.cols);
    for (int b = 0; b < out.batch; b++)
        for (int i = 0; i < out.rows; i++)
            for (int c = 0; c < out.cols; c++)
                for (int j = 0; j < v.rows; j++)
                    AT(out, b, i, c) += AT(weights, b, i, c / (v.cols / heads) * v.rows + j) * AT(v, b, j, c);
    return out;
}

/* Divides each head's part of each row by its sum plus `epsilon`, unless that is zero. */
static Array normalised(Array weights, int keys, double epsilon) {
    for (double *row = weights.at; row < weights.at + array_size(weights); row += keys) {
        double sum = epsilon;
        for (int j = 0; j < keys; j++)
            sum += row[j];
        for (int j = 0; sum > 0 && j < keys; j++)
            row[j] /= sum;
    }
    return weights;
}

static Array elu_plus_one(Array x) {
    Array y = array_like(x);
    for (size_t i = 0; i < array_size(x); i++)
        y.at[i] = x.at[i] > 0 ? x.at[i] + 1 : exp(x.at[i]);
    return y;
}

Array reference_linear_attention(Array q, Array k, Array v, int heads) {
    Array weights = array_zeros(q.batch, q.rows, heads * k.rows);
    q = elu_plus_one(q);
    k = elu_plus_one(k);
    for (int b = 0; b < q.batch; b++)
        for (int i = 0; i < q.rows; i++)
            for (int c = 0; c < q.cols; c++)
                for (int j = 0; j <= i; j++)
                    AT(weights, b, i, c / (q.cols / heads) * k.rows + j) += AT(q, b, i, c) * AT(k, b, j, c);
    return weighted_values(normalised(weights, k.rows, 1e-6), v, heads);
}

Array reference_additive_attention(const Attention *a, Array weight) {
    int heads = weight.rows, size = weight.cols, keys = a->k.rows;
    Array weights = array_zeros(a->q.batch, a->q.rows, heads * keys);
    for (int b = 0; b < a->q.batch; b++)
        for (int i = 0; i < a->q.rows; i++)
            for (int column = 0; column < weights.cols; column++) {
                int head = column / keys, j = column % keys;
                if (!reference_key_is_visible(a, b, i, j))
                    continue;
                double score = 0;
                for (int c = head * size; c < (head + 1) * size; c++)
                    score += weight.at[c] * tanh(AT(a->q, b, i, c) + AT(a->k, b, j, c));
                AT(weights, b, i, column) = exp(score);
            }
    return weighted_values(normalised(weights, keys, 0), a->v, heads);
}

Array reference_spatial_gate(Array u, Array v, Array weight, Array bias) {
    Array y = array_like(u);
    for (int b = 0; b < u.batch; b++)
        for (int i = 0; i < u.rows; i++)
            for (int c = 0; c < u.cols; c++) {
                double mixed = bias.at[i];
                for (int j = 0; j <= i; j++)
                    mixed += AT(weight, 0, i, j) * AT(v, b, j, c);
                AT(y, b, i, c) = AT(u, b, i, c) * mixed;
            }
    return y;
}
