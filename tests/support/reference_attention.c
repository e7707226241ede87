#include <math.h>
#include <stdlib.h>

#include "support/reference.h"

static int heads_of(const Attention *a) {
    return a->options.heads ? a->options.heads : 1;
}

static double scale_of(const Attention *a) {
    return a->options.scale != 0 ? a->options.scale : 1 / sqrt((double)a->q.cols / heads_of(a));
}

static int bias_column(const Attention *a, int query, int key) {
    int column = a->options.bias_origin + query - key;
    return column < 0 ? 0 : column >= a->bias.cols ? a->bias.cols - 1 : column;
}

/* One head's channels in one row of q, k, v or a result. */
typedef struct {
    double *at;
    int size;
} Vector;

static Vector vector_of(const Attention *a, Array array, int b, int head, int row) {
    int size = array.cols / heads_of(a);
    return (Vector){&AT(array, b, row, (size_t)head * size), size};
}

static double dot(Vector x, Vector y) {
    double sum = 0;
    for (int i = 0; i < x.size; i++)
        sum += x.at[i] * y.at[i];
    return sum;
}

static void add_multiple(Vector sum, double factor, Vector x) {
    for (int i = 0; factor != 0 && i < x.size; i++)
        sum.at[i] += factor * x.at[i];
}

static double kept(const Attention *a, int b, int head, int query, int key) {
    return a->kept.at ? vector_of(a, a->kept, b, head, query).at[key] : 1;
}

bool reference_key_is_visible(const Attention *a, int b, int query, int key) {
    const scrawl_attention_options *options = &a->options;
    if ((options->causal && key > query) || (a->key_lengths.at && key >= a->key_lengths.at[b]))
        return false;
    return options->window == 0 || abs(query - key) < options->window || query < options->global_tokens ||
           key < options->global_tokens;
}

static void weigh_keys(const Attention *a, int b, int head, int query, Vector weights) {
    double scale = scale_of(a), largest = -INFINITY, sum = 0;
    for (int key = 0; key < weights.size; key++) {
        double score = -INFINITY;
        if (reference_key_is_visible(a, b, query, key))
            score = scale * dot(vector_of(a, a->q, b, head, query), vector_of(a, a->k, b, head, key)) +
                    (a->bias.at ? AT(a->bias, 0, head, bias_column(a, query, key)) : 0);
        weights.at[key] = score;
        largest = fmax(largest, score);
    }
    for (int key = 0; key < weights.size; key++) {
        weights.at[key] = weights.at[key] == -INFINITY ? 0 : exp(weights.at[key] - largest);
        sum += weights.at[key];
    }
    for (int key = 0; sum > 0 && key < weights.size; key++)
        weights.at[key] /= sum;
}

Array reference_attention_weights(const Attention *a) {
    Array weights = array_zeros(a->q.batch, a->q.rows, heads_of(a) * a->k.rows);
    for (int b = 0; b < a->q.batch; b++)
        for (int head = 0; head < heads_of(a); head++)
            for (int query = 0; query < a->q.rows; query++)
                weigh_keys(a, b, head, query, vector_of(a, weights, b, head, query));
    return weights;
}

Array reference_attention(const Attention *a) {
    Array weights = reference_attention_weights(a), y = array_zeros(a->q.batch, a->q.rows, a->v.cols);
    for (int b = 0; b < y.batch; b++)
        for (int head = 0; head < heads_of(a); head++)
            for (int query = 0; query < y.rows; query++) {
                Vector row = vector_of(a, weights, b, head, query), sum = vector_of(a, y, b, head, query);
                for (int key = 0; key < row.size; key++)
                    add_multiple(sum, row.at[key] * kept(a, b, head, query, key),
                                 vector_of(a, a->v, b, head, key));
            }
    return y;
}

static void differentiate_row(const Attention *a, int b, int head, int query, Vector weights, Vector upstream,
                              const Attention *gradients) {
    size_t mark = arrays_mark();
    Vector by_weight = {array_zeros(1, 1, weights.size).at, weights.size};
    for (int key = 0; key < weights.size; key++)
        if (weights.at[key] != 0)
            by_weight.at[key] =
                kept(a, b, head, query, key) * dot(upstream, vector_of(a, a->v, b, head, key));
    double mean = dot(weights, by_weight), scale = scale_of(a);
    for (int key = 0; key < weights.size; key++) {
        double by_score = weights.at[key] * (by_weight.at[key] - mean);
        add_multiple(vector_of(a, gradients->v, b, head, key), weights.at[key] * kept(a, b, head, query, key),
                     upstream);
        add_multiple(vector_of(a, gradients->q, b, head, query), scale * by_score,
                     vector_of(a, a->k, b, head, key));
        add_multiple(vector_of(a, gradients->k, b, head, key), scale * by_score,
                     vector_of(a, a->q, b, head, query));
        if (a->bias.at)
            AT(gradients->bias, 0, head, bias_column(a, query, key)) += by_score;
    }
    arrays_release(mark);
}

Attention reference_attention_gradients(const Attention *a, Array upstream) {
    Attention gradients = {.q = array_like(a->q), .k = array_like(a->k), .v = array_like(a->v)};
    if (a->bias.at)
        gradients.bias = array_like(a->bias);
    Array weights = reference_attention_weights(a);
    for (int b = 0; b < a->q.batch; b++)
        for (int head = 0; head < heads_of(a); head++)
            for (int query = 0; query < a->q.rows; query++)
                differentiate_row(a, b, head, query, vector_of(a, weights, b, head, query),
                                  vector_of(a, upstream, b, head, query), &gradients);
    return gradients;
}
