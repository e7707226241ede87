/* Every op against its reference and that reference's finite differences. */
#include <check.h>

#include "support/op_check.h"

DEFINE_OP(embedding, scrawl_embedding(tape, x[0], x[1]), reference_embedding(x[0], x[1]))
DEFINE_OP(add_positions, scrawl_add_positions(tape, x[0], x[1]), reference_add_positions(x[0], x[1]))
DEFINE_OP(linear, scrawl_linear(tape, x[0], x[1], NULL), reference_linear(x[0], x[1]))
DEFINE_OP(linear_residual, scrawl_linear(tape, x[0], x[1], x[2]),
          reference_add(reference_linear(x[0], x[1]), x[2]))
DEFINE_OP(matmul, scrawl_matmul(tape, x[0], x[1], false, -0.75F),
          array_scaled(reference_product(x[0], x[1]), -0.75))
DEFINE_OP(matmul_transposed, scrawl_matmul(tape, x[0], x[1], true, 1.5F),
          array_scaled(reference_linear(x[0], x[1]), 1.5))
DEFINE_OP(add, scrawl_add(tape, x[0], x[1]), reference_add(x[0], x[1]))
DEFINE_OP(softmax, scrawl_softmax(tape, x[0]), reference_softmax(x[0]))
DEFINE_OP(layer_norm, scrawl_layer_norm(tape, x[0], x[1]), reference_layer_norm(x[0], x[1]))
DEFINE_OP(rms_norm, scrawl_rms_norm(tape, x[0], x[1]), reference_rms_norm(x[0], x[1]))
DEFINE_OP(gelu, scrawl_gelu(tape, x[0]), reference_gelu(x[0]))
DEFINE_OP(relu2, scrawl_relu2(tape, x[0]), reference_relu2(x[0]))
DEFINE_OP(swiglu, scrawl_swiglu(tape, x[0], x[1]), reference_swiglu(x[0], x[1]))
DEFINE_OP(rope, scrawl_rope(tape, x[0], 2), reference_rope(x[0], 2))
DEFINE_OP(token_shift, scrawl_token_shift(tape, x[0], x[1]), reference_token_shift(x[0], x[1]))
DEFINE_OP(cross_entropy, scrawl_cross_entropy(tape, x[0], x[1]), reference_cross_entropy(x[0], x[1]))
DEFINE_OP(attention, scrawl_attention(tape, x[0], x[1], x[2], NULL),
          reference_attention(&(Attention){.q = x[0], .k = x[1], .v = x[2]}))

#define MASKED .heads = 2, .scale = 0.7F, .causal = true, .window = 3, .global_tokens = 1
DEFINE_OP(masked_attention,
          scrawl_attention(tape, x[0], x[1], x[2], &(scrawl_attention_options){MASKED, .bias = x[3]}),
          reference_attention(&(Attention){x[0], x[1], x[2], {MASKED}, .bias = x[3]}))

#define PADDED .heads = 2, .bias_origin = 2
DEFINE_OP(padded_attention,
          scrawl_attention(tape, x[0], x[1], x[2],
                           &(scrawl_attention_options){PADDED, .key_lengths = x[3], .bias = x[4]}),
          reference_attention(&(Attention){x[0], x[1], x[2], {PADDED}, .key_lengths = x[3], .bias = x[4]}))

/* One tensor in several roles. */
DEFINE_OP(add_to_itself, scrawl_add(tape, x[0], x[0]), array_scaled(x[0], 2))
DEFINE_OP(gate_itself, scrawl_swiglu(tape, x[0], x[0]), reference_swiglu(x[0], x[0]))
DEFINE_OP(square, scrawl_matmul(tape, x[0], x[0], false, 1), reference_product(x[0], x[0]))
DEFINE_OP(gram, scrawl_matmul(tape, x[0], x[0], true, 1), reference_linear(x[0], x[0]))
DEFINE_OP(linear_of_itself, scrawl_linear(tape, x[0], x[0], x[0]),
          reference_add(reference_linear(x[0], x[0]), x[0]))
DEFINE_OP(own_residual, scrawl_linear(tape, x[0], x[1], x[0]),
          reference_add(reference_linear(x[0], x[1]), x[0]))
DEFINE_OP(own_gain, scrawl_rms_norm(tape, x[0], x[0]), reference_rms_norm(x[0], x[0]))
DEFINE_OP(own_positions, scrawl_add_positions(tape, x[0], x[0]), array_scaled(x[0], 2))
DEFINE_OP(attend_to_itself, scrawl_attention(tape, x[0], x[0], x[0], NULL),
          reference_attention(&(Attention){.q = x[0], .k = x[0], .v = x[0]}))
DEFINE_OP(keys_as_values, scrawl_attention(tape, x[0], x[1], x[1], NULL),
          reference_attention(&(Attention){.q = x[0], .k = x[1], .v = x[1]}))
DEFINE_OP(tied_table, scrawl_linear(tape, scrawl_embedding(tape, x[0], x[1]), x[0], NULL),
          reference_linear(reference_embedding(x[0], x[1]), x[0]))

static const OpCase single_cases[] = {
    {OP(attention), {SHAPE(2, 3, 4), SHAPE(2, 5, 4), SHAPE(2, 5, 3)}},
    {OP(masked_attention), {SHAPE(2, 7, 6), SHAPE(2, 7, 6), SHAPE(2, 7, 4), SHAPE(1, 2, 5)}},
    {OP(padded_attention), {SHAPE(6, 4, 6), SHAPE(6, 6, 6), SHAPE(6, 6, 4), IDS(6, 1, 7), SHAPE(1, 2, 4)}},
    {OP(add_to_itself), {SHAPE(2, 3, 19)}},
    {OP(add_to_itself), {SHAPE(1, 1, 19)}},
    {OP(gate_itself), {SHAPE(2, 3, 19)}},
    {OP(square), {SHAPE(2, 7, 7)}},
    {OP(gram), {SHAPE(2, 5, 19)}},
    {OP(linear_of_itself), {SHAPE(1, 7, 7)}},
    {OP(own_residual), {SHAPE(2, 3, 19), SHAPE(1, 19, 19)}},
    {OP(own_gain), {SHAPE(1, 1, 19)}},
    {OP(own_positions), {SHAPE(1, 3, 19)}},
    {OP(attend_to_itself), {SPREAD(2, 9, 5, 0.7)}},
    {OP(attend_to_itself), {SPREAD(2, 131, 5, 0.7)}},
    {OP(keys_as_values), {SHAPE(2, 4, 5), SHAPE(2, 9, 5)}},
    {OP(tied_table), {SHAPE(1, 5, 19), IDS(2, 6, 5)}},
    /* Where a careless exp overflows, where epsilon matters, and where float angles lose digits. */
    {OP(softmax), {SPREAD(4, 9, 19, 50)}},
    {OP(cross_entropy), {SPREAD(2, 3, 19, 50), IDS(2, 3, 19)}},
    {OP(gelu), {SPREAD(2, 3, 19, 100)}},
    {OP(swiglu), {SPREAD(2, 3, 19, 100), SHAPE(2, 3, 19)}},
    {OP(layer_norm), {SPREAD(2, 3, 19, 0.003), SHAPE(1, 1, 19)}},
    {OP(rms_norm), {SPREAD(2, 3, 19, 0.003), SHAPE(1, 1, 19)}},
    {OP(rope), {SHAPE(1, 4000, 12)}},
};

START_TEST(single_case) {
    check_op(&single_cases[_i]);
}
END_TEST

/* Each op that is not tied to one shape, on x [b, n, c]. */
static void check_ops(int b, int n, int c, int other) {
    const Operand x = SHAPE(b, n, c), row = SHAPE(1, 1, c), wide = SPREAD(b, n, c, 2);
    const OpCase cases[] = {
        {OP(embedding), {SHAPE(1, other, c), IDS(b, n, other)}},
        {OP(add_positions), {x, SHAPE(1, n + other % 3, c)}},
        {OP(linear), {x, SHAPE(1, other, c)}},
        {OP(linear_residual), {x, SHAPE(1, other, c), SHAPE(b, n, other)}},
        {OP(matmul), {x, SHAPE(b, c, other)}},
        {OP(matmul_transposed), {x, SHAPE(b, other, c)}},
        {OP(add), {x, x}},
        {OP(add), {x, row}},
        {OP(softmax), {x}},
        {OP(layer_norm), {x, row}},
        {OP(layer_norm), {SHAPE(b, n, 3 * c), row}},
        {OP(rms_norm), {x, row}},
        {OP(rms_norm), {SHAPE(b, n, 3 * c), row}},
        {OP(gelu), {wide}},
        {OP(relu2), {wide}},
        {OP(swiglu), {wide, x}},
        {OP(rope), {SHAPE(b, n, 4 * c)}},
        {OP(token_shift), {x, row}},
        {OP(cross_entropy), {wide, IDS(b, n, c)}},
    };
    for (int i = 0; i < COUNT(cases); i++)
        check_op(&cases[i]);
}

/* Below, at and above the vectors of 4, 8 and 16 floats. */
static const int widths[] = {3, 4, 8, 15, 16, 17, 37};

START_TEST(ops_around_a_vector) {
    check_ops(2, 3, widths[_i], 5);
}
END_TEST

START_TEST(ops_on_one_row) {
    check_ops(1, 1, 21, 1);
}
END_TEST

START_TEST(ops_large_enough_to_share_among_threads) {
    check_ops(3, 131, 53, 11);
}
END_TEST

START_TEST(ops_on_random_shapes) {
    uint64_t state = (uint64_t)_i;
    int batch = draw(&state, 1, 4), rows = draw(&state, 1, 20), cols = draw(&state, 3, 70);
    check_ops(batch, rows, cols, draw(&state, 1, 40));
}
END_TEST

Suite *ops_gradients_suite(void) {
    Suite *suite = suite_create("ops_gradients");
    TCase *tests = tcase_create("gradients");
    tcase_add_loop_test(tests, single_case, 0, COUNT(single_cases));
    tcase_add_loop_test(tests, ops_around_a_vector, 0, COUNT(widths));
    tcase_add_test(tests, ops_on_one_row);
    tcase_add_test(tests, ops_large_enough_to_share_among_threads);
    tcase_add_loop_test(tests, ops_on_random_shapes, 0, 3);
    suite_add_tcase(suite, tests);
    return suite;
}
