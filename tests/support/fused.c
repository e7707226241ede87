#include "support/fused.h"

Attention random_attention(int batch, int n, int m, int d_k, int d_v, scrawl_attention_options options) {
    options.heads = options.heads ? options.heads : 1;
    return (Attention){.q = array_normal(batch, n, options.heads * d_k, 1, 1),
                       .k = array_normal(batch, m, options.heads * d_k, 1, 2),
                       .v = array_normal(batch, m, options.heads * d_v, 1, 3),
                       .options = options};
}

typedef struct {
    Tensor *q, *k, *v, *bias, *result;
} Recorded;

static Recorded record(Rig *rig, const Attention *attention) {
    Recorded tensors;
    tensors.q = rig_input(rig, attention->q);
    tensors.k = rig_input(rig, attention->k);
    tensors.v = rig_input(rig, attention->v);
    scrawl_attention_options options = attention->options;
    options.key_lengths = rig_ids(rig, attention->key_lengths);
    options.bias = tensors.bias = rig_weight(rig, attention->bias);
    tensors.result = scrawl_attention(rig->tape, tensors.q, tensors.k, tensors.v, &options);
    scrawl_name(rig->tape, tensors.result, "result");
    return tensors;
}

Array fused_attention(const Attention *attention, const Machine *machine) {
    Rig rig = rig_open(machine);
    Recorded tensors = record(&rig, attention);
    rig_run(&rig, NULL);
    Array result = values_of(tensors.result);
    rig_close(&rig);
    return result;
}

Differentiated fused_attention_gradients(const Attention *attention, const Machine *machine) {
    Rig rig = rig_open(machine);
    Recorded tensors = record(&rig, attention);
    Differentiated fused = {0};
    rig_run(&rig, rig_probe(&rig, tensors.result, 0, &fused.upstream));
    fused.result = values_of(tensors.result);
    fused.gradients.q = gradient_of(tensors.q);
    fused.gradients.k = gradient_of(tensors.k);
    fused.gradients.v = gradient_of(tensors.v);
    if (tensors.bias)
        fused.gradients.bias = gradient_of(tensors.bias);
    rig_close(&rig);
    return fused;
}

Array unit_vectors(int batch, int keys, int heads) {
    Array v = array_zeros(batch, keys, heads * keys);
    for (int b = 0; b < batch; b++)
        for (int col = 0; col < v.cols; col++)
            AT(v, b, col % keys, col) = 1;
    return v;
}

Array fused_attention_weights(const Attention *attention, const Machine *machine) {
    Attention probe = *attention;
    probe.v = unit_vectors(probe.k.batch, probe.k.rows, probe.options.heads);
    return fused_attention(&probe, machine);
}

void assert_attention_gradients_close(const Attention *actual, const Attention *expected, double tolerance,
                                      const char *what) {
    assert_close(actual->q, expected->q, tolerance, "%s: gradient of q", what);
    assert_close(actual->k, expected->k, tolerance, "%s: gradient of k", what);
    assert_close(actual->v, expected->v, tolerance, "%s: gradient of v", what);
    if (expected->bias.at)
        assert_close(actual->bias, expected->bias, tolerance, "%s: gradient of the bias", what);
}
