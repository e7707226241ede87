/* The public optimizer, and reaching parameters by name. */
#include <math.h>

#include "api/workbench.h"

/* The loss is w . x for x = (3, -4), from w = (1, 1). */
static scrawl_optimizer *open_problem(Workbench *bench, const char *settings) {
    *bench = workbench_open(settings);
    scrawl_tensor *x = scrawl_name(bench->tape, scrawl_input(bench->tape, 1, 1, 2), "x");
    scrawl_tensor *w = scrawl_parameter(bench->tape, "w", 1, 2, (scrawl_init){SCRAWL_MATRIX, 1, 0});
    scrawl_optimizer *optimizer;
    scrawl_error error;
    ck_assert_int_eq(scrawl_optimizer_new(bench->parameters, NULL, &optimizer, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "plan");
    ck_assert_ptr_null(scrawl_parameters_values(bench->parameters, "w", NULL));
    workbench_plan(bench, scrawl_linear(bench->tape, x, w, NULL));
    scrawl_values(x)[0] = 3;
    scrawl_values(x)[1] = -4;
    assert_ok(scrawl_optimizer_new(bench->parameters, *settings ? bench->settings : NULL, &optimizer, &error),
              error);
    return optimizer;
}

static void differentiate(const Workbench *bench) {
    scrawl_forward(bench->tape);
    scrawl_backward(bench->tape, 1);
}

/* Under a constant gradient, Adam moves each weight by exactly the rate, against the gradient's sign. */
START_TEST(steps_follow_adamw_and_zero_the_gradients) {
    Workbench bench;
    scrawl_optimizer *optimizer = open_problem(&bench, _i ? "lr=0.2 weight-decay=0.5" : "");
    double rate = _i ? 0.2 : 0.001, decay = _i ? 0.5 : 0.1, expected[] = {1, 1};
    const float *w = scrawl_parameters_values(bench.parameters, "w", NULL);
    for (int step = 1; step <= 3; step++) {
        differentiate(&bench);
        ck_assert_double_eq_tol(scrawl_gradient_norm(bench.parameters), 5, 1e-6);
        ck_assert_int_eq(scrawl_optimizer_step(optimizer, 1.0 / step, NULL), SCRAWL_OK);
        ck_assert(scrawl_gradient_norm(bench.parameters) == 0);
        for (int i = 0; i < 2; i++) {
            expected[i] = expected[i] * (1 - rate / step * decay) + (i ? rate : -rate) / step;
            ck_assert_double_eq_tol(w[i], expected[i], 1e-6);
        }
    }
    scrawl_optimizer_free(optimizer);
    workbench_close(&bench);
}
END_TEST

START_TEST(a_refused_step_changes_nothing) {
    Workbench bench;
    scrawl_optimizer *optimizer = open_problem(&bench, "");
    ck_assert_int_eq(scrawl_optimizer_step(optimizer, -1, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_optimizer_step(optimizer, NAN, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_optimizer_step(NULL, 1, NULL), SCRAWL_BAD_USAGE);
    scrawl_values(scrawl_find(bench.tape, "x"))[0] = NAN;
    differentiate(&bench);
    ck_assert_int_eq(scrawl_optimizer_step(optimizer, 1, NULL), SCRAWL_DIVERGED);
    scrawl_zero_gradients(bench.parameters);
    ck_assert(scrawl_gradient_norm(bench.parameters) == 0);

    scrawl_tape *second;
    scrawl_error error;
    assert_ok(scrawl_tape_new(bench.parameters, NULL, &second, &error), error);
    scrawl_parameter(second, "late", 3, 3, (scrawl_init){SCRAWL_GAIN, 0, 0});
    ck_assert_int_eq(scrawl_optimizer_step(optimizer, 1, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "'late'");
    const float *w = scrawl_parameters_values(bench.parameters, "w", NULL);
    ck_assert(w[0] == 1 && w[1] == 1);
    scrawl_tape_free(second);
    scrawl_optimizer_free(optimizer);
    workbench_close(&bench);
}
END_TEST

START_TEST(weights_copied_by_name_give_the_same_model) {
    Workbench from = workbench_open("weight-scale=0.3"), to = workbench_open("weight-scale=0.1");
    for (Workbench *bench = &from; bench; bench = bench == &from ? &to : NULL) {
        scrawl_tensor *x = scrawl_input(bench->tape, 1, 3, 8);
        scrawl_block_options options = {.settings = bench->settings};
        workbench_plan(bench, scrawl_encoder_block(bench->tape, "b", x, &options));
        fill_normal(x, 1);
    }
    ck_assert(scrawl_forward(to.tape) != scrawl_forward(from.tape));
    int count = 0;
    for (const char *name; (name = scrawl_parameters_name(from.parameters, count)); count++) {
        scrawl_shape shape;
        const float *values = scrawl_parameters_values(from.parameters, name, &shape);
        memcpy(scrawl_parameters_values(to.parameters, name, NULL), values,
               sizeof(float) * shape.rows * shape.cols);
    }
    ck_assert_int_eq(count, 8); /* two norms, four matrices of attention and two of the network */
    ck_assert(scrawl_forward(to.tape) == scrawl_forward(from.tape));
    ck_assert_ptr_null(scrawl_parameters_values(from.parameters, "unknown", NULL));
    ck_assert_ptr_null(scrawl_parameters_name(from.parameters, -1));
    workbench_close(&from);
    workbench_close(&to);
}
END_TEST

Suite *api_optimizer_suite(void) {
    Suite *suite = suite_create("api_optimizer");
    TCase *tests = tcase_create("optimizer");
    tcase_add_loop_test(tests, steps_follow_adamw_and_zero_the_gradients, 0, 2);
    tcase_add_test(tests, a_refused_step_changes_nothing);
    tcase_add_test(tests, weights_copied_by_name_give_the_same_model);
    suite_add_tcase(suite, tests);
    return suite;
}
