/* Linear attention, additive attention and the gating unit. tests/model/ has their causality and decoding. */
#include <math.h>

#include "model/recorder.h"
#include "scrawl/custom.h"
#include "support/expect.h"
#include "support/models.h"
#include "support/op_check.h"

DEFINE_OP(linear, scrawl_linear_attention(tape, x[0], x[1], x[2], 2),
          reference_linear_attention(x[0], x[1], x[2], 2))
DEFINE_OP(linear_on_itself, scrawl_linear_attention(tape, x[0], x[0], x[0], 1),
          reference_linear_attention(x[0], x[0], x[0], 1))

#define OPTIONS(...) (&(scrawl_attention_options){.heads = 2, __VA_ARGS__})
DEFINE_OP(additive, scrawl_additive_attention(tape, x[0], x[1], x[2], x[3], OPTIONS(.causal = true)),
          reference_additive_attention(&(Attention){.q = x[0], .k = x[1], .v = x[2], .options.causal = true},
                                       x[3]))
DEFINE_OP(padded_additive,
          scrawl_additive_attention(tape, x[0], x[1], x[2], x[3], OPTIONS(.key_lengths = x[4])),
          reference_additive_attention(&(Attention){.q = x[0], .k = x[1], .v = x[2], .key_lengths = x[4]},
                                       x[3]))
DEFINE_OP(additive_on_itself, scrawl_additive_attention(tape, x[0], x[0], x[0], x[1], NULL),
          reference_additive_attention(&(Attention){.q = x[0], .k = x[0], .v = x[0]}, x[1]))

DEFINE_OP(gate, scrawl_spatial_gate(tape, x[0], x[1], x[2], x[3]),
          reference_spatial_gate(x[0], x[1], x[2], x[3]))
DEFINE_OP(gate_on_itself, scrawl_spatial_gate(tape, x[0], x[0], x[0], x[1]),
          reference_spatial_gate(x[0], x[0], x[0], x[1]))

static const OpCase cases[] = {
    /* Below, at and past a chunk of 32 rows, and a vector. */
    {OP(linear), {SHAPE(2, 5, 6), SHAPE(2, 5, 6), SHAPE(2, 5, 4)}},
    {OP(linear), {SHAPE(1, 32, 32), SHAPE(1, 32, 32), SHAPE(1, 32, 30)}},
    {OP(linear), {SHAPE(1, 33, 4), SHAPE(1, 33, 4), SHAPE(1, 33, 2)}},
    {OP(linear), {SHAPE(2, 101, 38), SHAPE(2, 101, 38), SHAPE(2, 101, 66)}},
    {OP(linear), {SPREAD(1, 40, 8, 8), SPREAD(1, 40, 8, 8), SHAPE(1, 40, 4)}},
    {OP(linear_on_itself), {SHAPE(2, 35, 5)}},
    /* A tile has 24 queries. The lengths include none, and more than there are. */
    {OP(additive), {SHAPE(2, 5, 6), SHAPE(2, 5, 6), SHAPE(2, 5, 4), SHAPE(1, 2, 3)}},
    {OP(additive), {SHAPE(1, 24, 32), SHAPE(1, 24, 32), SHAPE(1, 24, 32), SHAPE(1, 2, 16)}},
    {OP(additive), {SHAPE(2, 49, 38), SHAPE(2, 49, 38), SHAPE(2, 49, 10), SHAPE(1, 2, 19)}},
    {OP(additive), {SPREAD(2, 9, 38, 30), SPREAD(2, 9, 38, 30), SHAPE(2, 9, 4), SHAPE(1, 2, 19)}},
    {OP(padded_additive), {SHAPE(12, 3, 6), SHAPE(12, 4, 6), SHAPE(12, 4, 4), SHAPE(1, 2, 3), IDS(12, 1, 5)}},
    {OP(additive_on_itself), {SHAPE(2, 26, 5), SHAPE(1, 1, 5)}},
    /* A tile has 48 positions. */
    {OP(gate), {SHAPE(2, 1, 3), SHAPE(2, 1, 3), SHAPE(1, 1, 1), SHAPE(1, 1, 1)}},
    {OP(gate), {SHAPE(2, 5, 19), SHAPE(2, 5, 19), SHAPE(1, 7, 7), SHAPE(1, 1, 7)}},
    {OP(gate), {SHAPE(1, 48, 16), SHAPE(1, 48, 16), SHAPE(1, 48, 48), SHAPE(1, 1, 48)}},
    {OP(gate), {SHAPE(3, 97, 37), SHAPE(3, 97, 37), SHAPE(1, 100, 100), SHAPE(1, 1, 100)}},
    {OP(gate_on_itself), {SHAPE(1, 7, 7), SHAPE(1, 1, 7)}},
};

START_TEST(values_and_gradients_equal_the_reference) {
    check_op(&cases[_i]);
}
END_TEST

/* With unit vectors as values, the result is the weights. */
START_TEST(additive_dropout_drops_weights_and_has_their_gradient) {
    enum { N = 30 };
    Machine machine = machine_at(_i);
    Array units = array_zeros(1, N, N), weight = array_normal(1, 1, 3, 1, 3);
    for (int i = 0; i < N; i++)
        AT(units, 0, i, i) = 1;
    Attention plain = {.q = array_normal(1, N, 3, 1, 1), .k = array_normal(1, N, 3, 1, 2), .v = units};
    Rig rig = rig_open(&machine);
    Tensor *q = rig_input(&rig, plain.q), *k = rig_input(&rig, plain.k), *v = rig_input(&rig, units);
    Tensor *result = scrawl_additive_attention(rig.tape, q, k, v, rig_weight(&rig, weight),
                                               &(scrawl_attention_options){.dropout = 0.25F});
    rig_run(&rig, result);
    Array actual = values_of(result),
          expected = array_scaled(reference_additive_attention(&plain, weight), 1 / 0.75);
    int dropped = 0;
    for (size_t i = 0; i < array_size(actual); i++)
        if (actual.at[i] == 0) {
            expected.at[i] = 0;
            dropped++;
        }
    assert_close(actual, expected, 2e-5, "the weights that were kept");
    ck_assert_double_eq_tol(dropped, 0.25 * N * N, 4 * sqrt(0.25 * 0.75 * N * N));
    Error error;
    assert_ok(scrawl_check_gradients(rig.tape, 40, &error), error);
    rig_close(&rig);
}
END_TEST

static const char *const mixers[] = {"mixer=linear", "mixer=additive", "mixer=sgu"};

START_TEST(the_same_threads_give_the_same_bits) {
    Model *model = small_model(mixers[_i], "layers=1 width=64 context=150");
    Machine machine = machine_with(SEVERAL_THREADS);
    Array ids = array_ids(3, 150, 0, SMALL_VOCABULARY - 1, 1);
    model_differentiate(model, &machine, ids, ids);
    Array first = flat_array(model, model->parameters->gradients);
    for (int again = 0; again < 3; again++) {
        model_differentiate(model, &machine, ids, ids);
        assert_parameters_close(model, flat_array(model, model->parameters->gradients), first, 0, mixers[_i]);
    }
    model_free(model);
}
END_TEST

/* The bytes of a training pass, or the floats of a decoder's cache. */
static size_t memory_at(const char *mixer, int context, bool decoding) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, mixer);
    settings.context = context;
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    Parameters *cache = rig.tape->cache = decoding ? scrawl_parameters_new(0) : NULL;
    rig.tape->capacity = context;
    Recording model = model_record(rig.tape, &(Model){.settings = settings, .tokenizer.size = 65}, 1,
                                   decoding ? 1 : context, PASS_TRAIN);
    size_t size;
    Error error;
    assert_ok(tape_measure(rig.tape, model.losses, &size, &error), error);
    size = decoding ? parameters_total(cache) : size;
    rig_close(&rig);
    scrawl_parameters_free(cache);
    return size;
}

START_TEST(a_pass_takes_memory_in_proportion_to_the_context) {
    ck_assert_double_lt((double)memory_at(mixers[_i], 16384, false),
                        8.1 * (double)memory_at(mixers[_i], 2048, false));
}
END_TEST

START_TEST(linear_attention_decodes_from_a_state_of_constant_size) {
    const size_t layers = 4, heads = 4, size = 32;
    ck_assert_uint_eq(memory_at("mixer=linear", 8, true), layers * heads * size * (size + 1));
    ck_assert_uint_eq(memory_at("mixer=linear", 16384, true), layers * heads * size * (size + 1));
}
END_TEST

static Tensor *misuse(Tape *tape, int which) {
    Tensor *x = scrawl_input(tape, 2, 5, 6), *longer = scrawl_input(tape, 2, 7, 6);
    Tensor *square = scrawl_input(tape, 1, 5, 5), *row = scrawl_input(tape, 1, 1, 6);
    switch (which) {
    case 0:
        return scrawl_linear_attention(tape, x, longer, longer, 2);
    case 1:
        return scrawl_linear_attention(tape, x, x, x, 4);
    case 2:
        return scrawl_linear_attention(tape, x, x, x, 0);
    case 3:
        return scrawl_additive_attention(tape, x, x, x, square, NULL);
    case 4:
        return scrawl_additive_attention(tape, x, x, x, row, &(scrawl_attention_options){.window = 2});
    case 5:
        return scrawl_additive_attention(tape, x, x, x, NULL, NULL);
    case 6:
        return scrawl_spatial_gate(tape, x, longer, square, row);
    case 7:
        return scrawl_spatial_gate(tape, longer, longer, square, row);
    default:
        return scrawl_spatial_gate(tape, x, x, square, row);
    }
}

static const char *const complaints[] = {
    "linear_attention: q and k must have one length, but got [2, 5, 6] and [2, 7, 6]",
    "multiples of the heads",
    "at least one head",
    "additive_attention: q [b, n, heads * d] needs a weight [1, heads, d], but got [2, 5, 6] and [1, 5, 5]",
    "window",
    "input 4 is NULL",
    "spatial_gate: u and v must have one shape",
    "[2, 7, 6] and [1, 5, 5]",
    "needs a bias",
};

START_TEST(a_misuse_is_named) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    ck_assert_ptr_null(misuse(rig.tape, _i));
    assert_contains(rig.tape->error.message, complaints[_i]);
    rig_close(&rig);
}
END_TEST

Suite *ops_mixers_suite(void) {
    Suite *suite = suite_create("ops_mixers");
    TCase *tests = tcase_create("mixers");
    tcase_add_loop_test(tests, values_and_gradients_equal_the_reference, 0, COUNT(cases));
    tcase_add_loop_test(tests, additive_dropout_drops_weights_and_has_their_gradient, 0, machine_count());
    tcase_add_loop_test(tests, the_same_threads_give_the_same_bits, 0, COUNT(mixers));
    tcase_add_loop_test(tests, a_pass_takes_memory_in_proportion_to_the_context, 0, COUNT(mixers));
    tcase_add_test(tests, linear_attention_decodes_from_a_state_of_constant_size);
    tcase_add_loop_test(tests, a_misuse_is_named, 0, COUNT(complaints));
    suite_add_tcase(suite, tests);
    return suite;
}
