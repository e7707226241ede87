/* The contracts of scrawl/tape.h. */
#include <limits.h>
#include <math.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/reference.h"
#include "support/tapes.h"

static const double ROUNDING = 1e-5;
static const scrawl_init NORMAL = {SCRAWL_MATRIX, 0, 1};

static Machine machine;
static Rig rig;

static void open_rig(void) {
    machine = machine_with(1);
    rig = rig_open(&machine);
}

static void close_rig(void) {
    rig_close(&rig);
}

static const char *refusal(Tensor *loss) {
    static Error error;
    ck_assert(scrawl_tape_plan(rig.tape, loss, &error) != SCRAWL_OK);
    return error.message;
}

START_TEST(the_first_error_stays) {
    Tensor *x = scrawl_input(rig.tape, 2, 3, 4);
    ck_assert_ptr_null(scrawl_swiglu(rig.tape, x, scrawl_input(rig.tape, 2, 3, 5)));
    ck_assert_ptr_null(scrawl_rope(rig.tape, x, 3));
    ck_assert_ptr_null(scrawl_gelu(rig.tape, x));
    ck_assert_ptr_null(scrawl_name(rig.tape, scrawl_dropout(rig.tape, x, 0), "x"));
    assert_contains(refusal(NULL), "swiglu");
    ck_assert(scrawl_tape_plan(rig.tape, NULL, NULL) == SCRAWL_BAD_USAGE);
    ck_assert(isnan(scrawl_forward(rig.tape)));
    scrawl_backward(rig.tape, 1);
}
END_TEST

static const scrawl_shape impossible[] = {{0, 1, 1},
                                          {1, -1, 1},
                                          {1, 1, 0},
                                          {INT_MAX, INT_MAX, INT_MAX},
                                          {1 << 16, 1 << 16, 1},
                                          {1, 1 << 24, 1 << 24}};

START_TEST(an_impossible_size_is_refused) {
    scrawl_shape shape = impossible[_i];
    Tensor *x = scrawl_input(rig.tape, shape.batch, shape.rows, shape.cols);
    for (int i = 0; i < 1000; i++)
        x = scrawl_gelu(rig.tape, x);
    ck_assert_str_ne(refusal(x), "");
}
END_TEST

START_TEST(a_name_means_one_weight) {
    Tensor *weight = scrawl_parameter(rig.tape, "w", 3, 4, NORMAL);
    ck_assert_ptr_eq(scrawl_find(rig.tape, "w"), weight);
    ck_assert_ptr_null(scrawl_find(rig.tape, "v"));
    ck_assert_ptr_nonnull(scrawl_parameter(rig.tape, "w", 3, 4, NORMAL));
    ck_assert_int_eq(rig.parameters->count, 1);
    ck_assert_ptr_null(scrawl_parameter(rig.tape, "w", 4, 3, NORMAL));
    assert_contains(refusal(NULL), "w");
}
END_TEST

START_TEST(a_name_too_long_is_refused_and_not_cut) {
    ck_assert_ptr_null(scrawl_parameter(rig.tape, formatted("%0*d", PARAMETER_NAME_SIZE, 1), 3, 4, NORMAL));
    assert_contains(refusal(NULL), "name");
}
END_TEST

START_TEST(the_loss_must_be_a_result) {
    assert_contains(refusal(scrawl_ids(rig.tape, 1, 2)), "loss");
}
END_TEST

START_TEST(a_planned_tape_records_no_more) {
    Tensor *x = scrawl_input(rig.tape, 1, 2, 3);
    assert_planned(rig.tape, scrawl_gelu(rig.tape, x));
    ck_assert_ptr_null(scrawl_gelu(rig.tape, x));
    assert_contains(refusal(NULL), "plan");
}
END_TEST

START_TEST(only_what_is_kept_can_be_read) {
    Array values = array_normal(2, 3, 4, 1, 0);
    Tensor *x = rig_input(&rig, values), *ids = scrawl_ids(rig.tape, 2, 3);
    Tensor *hidden = scrawl_add(rig.tape, x, x);
    Tensor *named = scrawl_name(rig.tape, scrawl_add(rig.tape, hidden, x), "named");
    Tensor *unread = scrawl_relu2(rig.tape, hidden), *loss = named;
    for (int i = 0; i < 3; i++)
        loss = scrawl_add(rig.tape, loss, loss);
    ck_assert_ptr_null(scrawl_values(x));
    ck_assert(isnan(scrawl_forward(rig.tape)));
    rig_run(&rig, loss);

    ck_assert(!scrawl_values(hidden) && !scrawl_gradient(hidden));
    ck_assert(!scrawl_values(ids) && !scrawl_gradient(ids) && !scrawl_id_values(x));
    ck_assert_int_eq(scrawl_id_values(ids)[5], 0);
    ck_assert_ptr_eq(scrawl_find(rig.tape, "named"), named);
    assert_close(values_of(x), values, 0, "input");
    assert_close(values_of(named), array_scaled(values, 3), ROUNDING, "named");
    assert_close(values_of(unread), reference_relu2(array_scaled(values, 2)), ROUNDING, "unread");
    assert_close(values_of(loss), array_scaled(values, 24), ROUNDING, "loss");
    ck_assert(scrawl_gradient(named)[23] == 8 && scrawl_gradient(x)[23] == 24);
}
END_TEST

START_TEST(backward_adds_to_parameters_and_replaces_the_rest) {
    Array row = array_normal(1, 1, 5, 1, 0), matrix = array_normal(1, 1, 5, 1, 1);
    Tensor *x = rig_input(&rig, row), *weight = rig_weight(&rig, matrix), *unused = rig_input(&rig, row);
    rig_run(&rig, scrawl_linear(rig.tape, x, weight, NULL));
    scrawl_backward(rig.tape, 100); /* no forward came since the last */
    ck_assert_double_eq_tol(scrawl_forward(rig.tape), array_dot(row, matrix), ROUNDING);
    scrawl_backward(rig.tape, -0.25F);
    assert_close(gradient_of(weight), array_scaled(row, 0.75), ROUNDING, "weight");
    assert_close(gradient_of(x), array_scaled(matrix, -0.25), ROUNDING, "input");
    ck_assert(array_largest(gradient_of(unused)) == 0);
}
END_TEST

START_TEST(a_replay_sees_changed_weights) {
    Array x = array_normal(2, 40, 24, 1, 0);
    Tensor *weight = rig_weight(&rig, array_normal(1, 20, 24, 1, 1));
    Tensor *y = scrawl_linear(rig.tape, rig_input(&rig, x), weight, NULL);
    rig_run(&rig, _i ? y : NULL);
    Array changed = array_normal(1, 20, 24, 1, 2);
    array_to_floats(changed, scrawl_values(weight));
    scrawl_forward(rig.tape);
    assert_close(values_of(y), reference_linear(x, changed), ROUNDING, "replay");
}
END_TEST

START_TEST(a_second_tape_shares_the_weights_and_may_add_more) {
    Array x = array_normal(1, 7, 4, 1, 0);
    Tensor *weight = scrawl_parameter(rig.tape, "w", 3, 4, NORMAL);
    Tensor *y = scrawl_linear(rig.tape, rig_input(&rig, x), weight, NULL);
    rig_run(&rig, y);
    Array before = values_of(weight), gradient = gradient_of(weight);

    Tape *second = tape_create(rig.parameters, &machine);
    Tensor *large = scrawl_parameter(second, "large", 300, 4, NORMAL);
    Tensor *shared = scrawl_parameter(second, "w", 3, 4, NORMAL);
    assert_planned(second, scrawl_linear(second, shared, large, NULL));
    ck_assert_ptr_eq(scrawl_values(shared), scrawl_values(weight));
    scrawl_tape_free(second);

    scrawl_forward(rig.tape);
    scrawl_backward(rig.tape, 1);
    assert_close(values_of(y), reference_linear(x, before), ROUNDING, "values");
    assert_close(gradient_of(weight), array_scaled(gradient, 2), ROUNDING, "gradient");
}
END_TEST

static Array initial_values(uint64_t seed, const char *earlier, const char *name) {
    Parameters *parameters = scrawl_parameters_new(seed);
    Tape *tape = tape_create(parameters, &machine);
    scrawl_parameter(tape, earlier, 1, (int)strlen(earlier), NORMAL);
    Tensor *weight = scrawl_parameter(tape, name, 100, 100, (scrawl_init){SCRAWL_GAIN, 3, 0.5F});
    assert_planned(tape, NULL);
    Array values = reference_add(values_of(weight), (Array){1, 1, 1, &(double){-3}});
    scrawl_tape_free(tape);
    scrawl_parameters_free(parameters);
    return values;
}

START_TEST(initial_values_depend_on_the_seed_and_the_name_alone) {
    Array values = initial_values(1, "a", "w");
    assert_close(initial_values(1, "a much longer row of weights", "w"), values, 0, "after another");
    ck_assert_double_eq_tol(array_dot(values, values) / 1e4, 0.25, 0.015);
    ck_assert_double_eq_tol(array_dot(values, initial_values(2, "a", "w")) / 1e4, 0, 0.015);
    ck_assert_double_eq_tol(array_dot(values, initial_values(1, "a", "v")) / 1e4, 0, 0.015);
}
END_TEST

Suite *autograd_tape_suite(void) {
    Suite *suite = suite_create("autograd_tape");
    TCase *tests = tcase_create("tape");
    tcase_add_checked_fixture(tests, open_rig, close_rig);
    tcase_add_test(tests, the_first_error_stays);
    tcase_add_loop_test(tests, an_impossible_size_is_refused, 0, COUNT(impossible));
    tcase_add_test(tests, a_name_means_one_weight);
    tcase_add_test(tests, a_name_too_long_is_refused_and_not_cut);
    tcase_add_test(tests, the_loss_must_be_a_result);
    tcase_add_test(tests, a_planned_tape_records_no_more);
    tcase_add_test(tests, only_what_is_kept_can_be_read);
    tcase_add_test(tests, backward_adds_to_parameters_and_replaces_the_rest);
    tcase_add_loop_test(tests, a_replay_sees_changed_weights, 0, 2);
    tcase_add_test(tests, a_second_tape_shares_the_weights_and_may_add_more);
    tcase_add_test(tests, initial_values_depend_on_the_seed_and_the_name_alone);
    suite_add_tcase(suite, tests);
    return suite;
}
