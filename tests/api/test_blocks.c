#include <math.h>

#include "api/workbench.h"
#include "support/files.h"
#include "support/reference.h"
#include "support/tapes.h"

static Workbench open_small(const char *changes) {
    return workbench_open(formatted("heads=2 ffn-width=6 context=6 layers=1 weight-scale=0.4%s%s",
                                    *changes ? " " : "", changes));
}

static Array weight(const Workbench *bench, const char *branch, const char *part) {
    scrawl_shape shape;
    const float *values =
        scrawl_parameters_values(bench->parameters, formatted("b.%s.%s", branch, part), &shape);
    ck_assert_msg(values, "no weight %s.%s", branch, part);
    return array_of_floats(values, 1, shape.rows, shape.cols);
}

/* One branch with its norm and its residual sum. `attention` is NULL for the feed-forward network, and has
 * the memory in k, if there is one. */
static Array branch(const Workbench *bench, const char *name, Array x, bool post_norm, Attention *attention) {
    Array gain = weight(bench, name, "norm"), input = post_norm ? x : reference_layer_norm(x, gain), result;
    if (attention) {
        Array source = attention->k.at ? attention->k : input;
        attention->q = reference_linear(input, weight(bench, name, "query"));
        attention->k = reference_linear(source, weight(bench, name, "key"));
        attention->v = reference_linear(source, weight(bench, name, "value"));
        attention->options.heads = 2;
        result = reference_linear(reference_attention(attention), weight(bench, name, "output"));
    } else {
        result = reference_gelu(reference_linear(input, weight(bench, name, "up")));
        result = reference_linear(result, weight(bench, name, "down"));
    }
    result = reference_add(x, result);
    return post_norm ? reference_layer_norm(result, gain) : result;
}

static Array set_lengths(scrawl_tensor *lengths, int first, int second) {
    Array array = array_zeros(2, 1, 1);
    array.at[0] = first;
    array.at[1] = second;
    array_to_ids(array, scrawl_id_values(lengths));
    return array;
}

START_TEST(a_block_equals_its_reference) {
    bool post_norm = _i & 1, decoder = _i & 2;
    Workbench bench = open_small("");
    scrawl_tensor *x = scrawl_input(bench.tape, 2, 4, 8), *memory = scrawl_input(bench.tape, 2, 5, 3);
    scrawl_block_options options = {.settings = bench.settings, .post_norm = post_norm};
    options.lengths = scrawl_ids(bench.tape, 2, 1);
    options.memory_lengths = scrawl_ids(bench.tape, 2, 1);
    scrawl_tensor *y = decoder ? scrawl_decoder_block(bench.tape, "b", x, memory, &options)
                               : scrawl_encoder_block(bench.tape, "b", x, &options);
    workbench_plan(&bench, NULL);
    Attention self = {.options.causal = decoder, .key_lengths = set_lengths(options.lengths, 4, 2)};
    Attention cross = {.k = fill_normal(memory, 2), .key_lengths = set_lengths(options.memory_lengths, 3, 5)};
    Array expected = branch(&bench, "mixer", fill_normal(x, 1), post_norm, &self);
    if (decoder)
        expected = branch(&bench, "cross", expected, post_norm, &cross);
    scrawl_forward(bench.tape);
    assert_close(values_of(y), branch(&bench, "ffn", expected, post_norm, NULL), 2e-5, "the block");
    workbench_close(&bench);
}
END_TEST

START_TEST(a_scale_of_zero_weighs_all_rows_alike) {
    Workbench bench = open_small("attention-scale=0");
    scrawl_tensor *x = scrawl_input(bench.tape, 1, 4, 8);
    scrawl_encoder_block(bench.tape, "b", x,
                         &(scrawl_block_options){.settings = bench.settings, .named = true});
    workbench_plan(&bench, NULL);
    fill_normal(x, 1);
    scrawl_forward(bench.tape);
    const float *v = scrawl_values(scrawl_find(bench.tape, "b.mixer.v"));
    const float *mixed = scrawl_values(scrawl_find(bench.tape, "b.mixer.mixed"));
    for (int i = 0; i < 4 * 8; i++)
        ck_assert_float_eq_tol(mixed[i], (v[i % 8] + v[8 + i % 8] + v[16 + i % 8] + v[24 + i % 8]) / 4, 1e-5);
    workbench_close(&bench);
}
END_TEST

static const char *const variants[] = {
    "",
    "pos=rope norm=rms ffn=swiglu qk-norm=on token-shift=on",
    "pos=alibi window=2",
    "pos=relative",
    "mixer=additive",
    "mixer=linear",
    "mixer=sgu",
};
enum { TWO_WAY_VARIANTS = 5 };

START_TEST(an_encoder_and_a_decoder_pass_the_gradient_check) {
    Workbench bench = open_small(variants[_i / 2]);
    scrawl_tensor *source = scrawl_input(bench.tape, 2, 5, 8), *x = scrawl_input(bench.tape, 2, 3, 8);
    scrawl_tensor *lengths = scrawl_ids(bench.tape, 2, 1), *memory = source;
    scrawl_block_options options = {.settings = bench.settings, .post_norm = _i % 2, .dropout = 0.1F};
    options.lengths = lengths;
    if (_i / 2 < TWO_WAY_VARIANTS)
        memory = scrawl_encoder_block(bench.tape, "encoder", source, &options);
    options.lengths = NULL;
    options.memory_lengths = lengths;
    workbench_plan(&bench, scrawl_decoder_block(bench.tape, "decoder", x, memory, &options));
    fill_normal(source, 1);
    fill_normal(x, 2);
    set_lengths(lengths, 5, 3);
    scrawl_error error;
    assert_ok(scrawl_check_gradients(bench.tape, 0, &error), error);
    workbench_close(&bench);
}
END_TEST

/* The same four rows, alone and followed by two of padding. */
START_TEST(padding_changes_no_real_row) {
    Workbench bench = open_small(variants[_i]);
    scrawl_tensor *alone = scrawl_input(bench.tape, 1, 4, 8), *padded = scrawl_input(bench.tape, 1, 6, 8);
    scrawl_block_options options = {.settings = bench.settings};
    scrawl_tensor *expected = scrawl_encoder_block(bench.tape, "b", alone, &options);
    options.lengths = scrawl_ids(bench.tape, 1, 1);
    scrawl_tensor *actual = scrawl_encoder_block(bench.tape, "b", padded, &options);
    workbench_plan(&bench, NULL);
    array_to_floats(array_slice(fill_normal(padded, 1), 0, 4, 0, 8), scrawl_values(alone));
    *scrawl_id_values(options.lengths) = 4;
    scrawl_forward(bench.tape);
    assert_close(array_slice(values_of(actual), 0, 4, 0, 8), values_of(expected), 2e-6, "%s", variants[_i]);
    workbench_close(&bench);
}
END_TEST

START_TEST(an_encoder_biases_distances_in_both_directions) {
    Workbench bench = open_small(_i ? "pos=relative" : "pos=alibi");
    scrawl_tensor *x = scrawl_input(bench.tape, 1, 6, 8);
    scrawl_tensor *y =
        scrawl_encoder_block(bench.tape, "b", x, &(scrawl_block_options){.settings = bench.settings});
    workbench_plan(&bench, NULL);
    Attention self = {.options.bias_origin = 5, .bias = array_zeros(1, 2, 11)};
    for (int column = 0; column < 11; column++) {
        AT(self.bias, 0, 0, column) = -fabs(column - 5.0) / 16;
        AT(self.bias, 0, 1, column) = -fabs(column - 5.0) / 256;
    }
    if (_i)
        self.bias = fill_normal(scrawl_find(bench.tape, "b.mixer.bias"), 2);
    Array expected =
        branch(&bench, "ffn", branch(&bench, "mixer", fill_normal(x, 1), false, &self), false, NULL);
    scrawl_forward(bench.tape);
    assert_close(values_of(y), expected, 2e-5, "the block");
    workbench_close(&bench);
}
END_TEST

static const struct {
    const char *settings, *name;
    int memory_batch; /* 0 for an encoder */
    const char *complaint;
} refusals[] = {
    {"heads=3", "b", 0, "encoder_block: on x [2, 4, 8], `width=8` is not divisible by `heads=3`"},
    {"mixer=linear", "b", 0, "earlier rows only"},
    {"mixer=sgu context=3", "b", 2, "[2, 4, 8] and [1, 3, 3]"},
    {"", NULL, 0, "needs a name"},
    {"", "b", 3, "decoder_block: x and the memory must have one batch, but got [2, 4, 8] and [3, 5, 8]"},
};

START_TEST(a_refusal_has_its_reason) {
    Workbench bench = open_small(refusals[_i].settings);
    scrawl_block_options options = {.settings = bench.settings};
    scrawl_tensor *x = scrawl_input(bench.tape, 2, 4, 8);
    if (refusals[_i].memory_batch)
        x = scrawl_decoder_block(bench.tape, refusals[_i].name, x,
                                 scrawl_input(bench.tape, refusals[_i].memory_batch, 5, 8), &options);
    else
        x = scrawl_encoder_block(bench.tape, refusals[_i].name, x, &options);
    ck_assert_ptr_null(x);
    ck_assert_ptr_null(scrawl_decoder_block(bench.tape, "next", x, x, NULL));
    ck_assert_ptr_null(scrawl_encoder_block(NULL, "next", x, NULL));
    assert_contains(workbench_refusal(&bench), refusals[_i].complaint);
    workbench_close(&bench);
}
END_TEST

Suite *api_blocks_suite(void) {
    Suite *suite = suite_create("api_blocks");
    TCase *tests = tcase_create("blocks");
    tcase_add_loop_test(tests, a_block_equals_its_reference, 0, 4);
    tcase_add_test(tests, a_scale_of_zero_weighs_all_rows_alike);
    tcase_add_loop_test(tests, an_encoder_and_a_decoder_pass_the_gradient_check, 0, 2 * COUNT(variants));
    tcase_add_loop_test(tests, padding_changes_no_real_row, 0, TWO_WAY_VARIANTS);
    tcase_add_loop_test(tests, an_encoder_biases_distances_in_both_directions, 0, 2);
    tcase_add_loop_test(tests, a_refusal_has_its_reason, 0, COUNT(refusals));
    suite_add_tcase(suite, tests);
    return suite;
}
