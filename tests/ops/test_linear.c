/* The linear op with a bias and an adapter, and fused with the loss, against the reference's plain ops. */
#include <check.h>

#include "ops/linear_cross_entropy.h"
#include "ops/linear_layer.h"
#include "support/op_check.h"

static Array adapted(const Array *x) {
    Array low = array_scaled(reference_linear(reference_linear(x[0], x[2]), x[3]), 1.5);
    return reference_add(reference_linear(x[0], x[1]), low);
}

DEFINE_OP(biased, linear_layer(tape, x[0], (LinearLayer){.weight = x[1], .bias = x[2]}),
          reference_add(reference_linear(x[0], x[1]), x[2]))
DEFINE_OP(whole, linear_layer(tape, x[0], (LinearLayer){x[1], x[4], x[5], x[2], x[3], 1.5F}),
          reference_add(reference_add(adapted(x), x[4]), x[5]))
DEFINE_OP(own_residual, linear_layer(tape, x[0], (LinearLayer){x[1], NULL, x[0], x[2], x[3], 1.5F}),
          reference_add(adapted(x), x[0]))
DEFINE_OP(fused, linear_cross_entropy(tape, x[0], x[1], x[2]),
          reference_cross_entropy(reference_linear(x[0], x[1]), x[2]))

enum { CHUNKS = 2 * LOGIT_CHUNK + 5 };

static const OpCase cases[] = {
    {OP(biased), {SHAPE(2, 5, 7), SHAPE(1, 19, 7), SHAPE(1, 1, 19)}},
    {OP(whole),
     {SHAPE(2, 5, 7), SHAPE(1, 19, 7), SHAPE(1, 3, 7), SHAPE(1, 19, 3), SHAPE(1, 1, 19), SHAPE(2, 5, 19)}},
    {OP(own_residual), {SHAPE(2, 5, 7), SHAPE(1, 7, 7), SHAPE(1, 2, 7), SHAPE(1, 7, 2)}},
    {OP(fused), {SHAPE(2, 9, 5), SHAPE(1, 3, 5), IDS(2, 9, 3)}}, /* many targets are absent */
    {OP(fused), {SHAPE(1, 2, 3), SHAPE(1, CHUNKS, 3), IDS(1, 2, CHUNKS)}},
    {OP(fused), {SHAPE(2, 50, 4), SHAPE(1, CHUNKS, 4), IDS(2, 50, CHUNKS)}},
    {OP(fused), {SPREAD(1, 6, 3, 30), SHAPE(1, LOGIT_CHUNK + 1, 3), IDS(1, 6, LOGIT_CHUNK)}},
};

START_TEST(values_and_gradients_match_the_reference) {
    check_op(&cases[_i]);
}
END_TEST

START_TEST(no_target_at_all_gives_no_loss_and_no_gradient) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    Tensor *x = rig_input(&rig, array_normal(2, 3, 4, 1, 1));
    Tensor *weight = rig_weight(&rig, array_normal(1, CHUNKS, 4, 1, 2));
    Tensor *loss = linear_cross_entropy(rig.tape, x, weight, rig_ids(&rig, array_ids(2, 3, -2, -1, 3)));
    rig_run(&rig, loss);
    assert_close(values_of(loss), array_zeros(2, 3, 1), 0, "losses");
    assert_close(gradient_of(x), array_zeros(2, 3, 4), 0, "dx");
    assert_close(gradient_of(weight), array_zeros(1, CHUNKS, 4), 0, "dW");
    rig_close(&rig);
}
END_TEST

Suite *ops_linear_suite(void) {
    Suite *suite = suite_create("ops_linear");
    TCase *tests = tcase_create("linear");
    tcase_add_loop_test(tests, values_and_gradients_match_the_reference, 0, COUNT(cases));
    tcase_add_test(tests, no_target_at_all_gives_no_loss_and_no_gradient);
    suite_add_tcase(suite, tests);
    return suite;
}
