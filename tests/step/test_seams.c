/* The gradient of a batch in which weights are frozen or targets are absent. */
#include <math.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"
#include "support/reference.h"

static const double ROUNDING = 2e-5, TOLERANCE = 5e-5;

static Array ids_for(const Settings *settings, int seed) {
    return array_ids(settings->batch * settings->accumulate, settings->context, 0, SMALL_VOCABULARY - 1,
                     seed);
}

static StepResult take_gradient(Stepper *stepper, const Model *model) {
    return gradient_step(stepper, ids_for(&model->settings, 1), ids_for(&model->settings, 2), 0);
}

/* `whole` has nothing frozen, and holds the gradient that gave `loss`. */
static void check_frozen(const Model *whole, double loss, const char *names, const Machine *machine) {
    Settings settings = whole->settings;
    apply_settings(&settings, formatted("freeze=%s", names));
    Model *model = model_of(&settings, SMALL_VOCABULARY);
    const Parameters *all = whole->parameters, *some = model->parameters;
    for (int i = 0; i < all->count; i++)
        memcpy(parameter_values(some, &some->entries[i]), parameter_values(all, &all->entries[i]),
               parameter_size(&all->entries[i]) * sizeof(float));
    Stepper *stepper = stepper_of(model, machine);
    take_gradient(stepper, model); /* which must leave no trace */
    StepResult result = take_gradient(stepper, model);
    ck_assert_double_eq_tol(result.loss, loss, ROUNDING);
    Array expected = flat_array(whole, all->gradients), actual = flat_array(model, some->gradients);
    stepper_update(stepper, 0, 1);

    size_t floats = 0; /* in each of the gradient and the moments */
    double squares = 0;
    for (int i = 0; i < all->count; i++) {
        const Parameter *entry = &some->entries[i];
        if (parameter_is_frozen(entry)) {
            ck_assert_mem_eq(entry->own, parameter_values(all, &all->entries[i]),
                             parameter_size(entry) * sizeof(float));
            continue;
        }
        Array gradient = parameter_part(&all->entries[i], expected);
        assert_close(parameter_part(entry, actual), gradient, ROUNDING, "%s with %s frozen (%s)", entry->name,
                     names, machine_label(machine));
        squares += array_dot(gradient, gradient);
        floats += size_round_up(parameter_size(entry), CACHE_LINE_FLOATS);
    }
    ck_assert_uint_eq(some->size, floats);
    ck_assert_uint_lt(some->size, all->size);
    ck_assert_double_eq_tol(result.gradient_norm, sqrt(squares), ROUNDING * (1 + sqrt(squares)));
    stepper_free(stepper);
    model_free(model);
}

/* Each weight alone, and then groups that leave whole ops without a gradient to pass on. */
START_TEST(a_frozen_weight_stays_takes_no_memory_and_changes_no_other_gradient) {
    Model *whole = small_model(model_variants[_i / 2],
                               _i % 2 ? "optimizer=muon batch=1 dropout=0.1" : "batch=3 accumulate=2");
    Machine machine = machine_at(_i / 2 % machine_count());
    Stepper *stepper = stepper_of(whole, &machine);
    double loss = take_gradient(stepper, whole).loss;
    for (int i = 0; i < whole->parameters->count; i++)
        check_frozen(whole, loss, whole->parameters->entries[i].name, &machine);
    const char *const groups[] = {"blocks", "tokens,blocks.0", "tokens,blocks.0.mixer.norm"};
    for (int i = 0; i < COUNT(groups) - (whole->settings.norm == NORM_NONE); i++)
        check_frozen(whole, loss, groups[i], &machine);
    stepper_free(stepper);
    model_free(whole);
}
END_TEST

/* loss = sum of b a x, with a = [[1, 2], [3, 4]] frozen and x = (1, 1): b's gradient is a x = (3, 7). */
START_TEST(a_frozen_parameter_on_a_public_tape) {
    scrawl_parameters *parameters = scrawl_parameters_new(1);
    scrawl_tape *tape;
    scrawl_optimizer *optimizer;
    Error error;
    assert_ok(scrawl_tape_new(parameters, NULL, &tape, &error), error);
    Tensor *x = scrawl_parameter(tape, "x", 1, 2, (scrawl_init){SCRAWL_FROZEN, 1, 0});
    Tensor *a = scrawl_parameter(tape, "a", 2, 2, (scrawl_init){SCRAWL_FROZEN, 0, 1});
    Tensor *b = scrawl_parameter(tape, "b", 1, 2, (scrawl_init){SCRAWL_MATRIX, 1, 0});
    assert_ok(scrawl_tape_plan(tape, scrawl_linear(tape, scrawl_linear(tape, x, a, NULL), b, NULL), &error),
              error);
    assert_ok(scrawl_optimizer_new(parameters, NULL, &optimizer, &error), error);
    const float values[] = {1, 2, 3, 4};
    memcpy(scrawl_parameters_values(parameters, "a", NULL), values, sizeof values);
    ck_assert_double_eq(scrawl_forward(tape), 10);
    scrawl_backward(tape, 1);
    ck_assert_mem_eq(scrawl_gradient(b), ((float[]){3, 7}), sizeof(float[2]));
    ck_assert_ptr_null(scrawl_gradient(a));
    ck_assert_uint_eq(parameters->size, CACHE_LINE_FLOATS);
    assert_ok(scrawl_optimizer_step(optimizer, 1, &error), error);
    ck_assert_mem_eq(scrawl_values(a), values, sizeof values);
    ck_assert_double_lt(scrawl_forward(tape), 10);
    scrawl_optimizer_free(optimizer);
    scrawl_tape_free(tape);
    scrawl_parameters_free(parameters);
}
END_TEST

typedef struct {
    ReferenceModel reference;
    Array inputs, targets; /* every target is there; ... */
    Array scored;          /* ... this is 1 where it counts, and 0 elsewhere */
} Problem;

static double reference_loss(const void *context) {
    const Problem *problem = context;
    Array losses =
        reference_cross_entropy(reference_logits(&problem->reference, problem->inputs), problem->targets);
    return array_dot(losses, problem->scored) / array_dot(problem->scored, problem->scored);
}

/* Sequences have from none to all of their targets, so a mean of the shards' means would be wrong. */
START_TEST(absent_targets_give_the_mean_over_the_others) {
    const char *const splits[] = {"batch=6 layers=1", "batch=2 accumulate=3 layers=1",
                                  "batch=1 accumulate=6 layers=1"};
    const int thread_counts[] = {1, 2, 3, 16};
    Model *first = small_model("", splits[0]);
    Problem problem = {reference_model(first), ids_for(&first->settings, 1), ids_for(&first->settings, 2),
                       array_zeros(6, 5, 1)};
    Array targets = array_scaled(problem.targets, 1), gradients = array_like(problem.reference.weights);
    for (int sequence = 0; sequence < 6; sequence++)
        for (int position = 0; position < 5; position++)
            if ((position + 2 * sequence) % 5 < sequence)
                AT(problem.scored, sequence, position, 0) = 1;
            else
                AT(targets, sequence, position, 0) = position % 2 ? -1 : -100;
    for (int i = 0; i < first->parameters->count; i++) {
        const Parameter *parameter = &first->parameters->entries[i];
        Array weight = parameter_part(parameter, problem.reference.weights);
        memcpy(parameter_part(parameter, gradients).at,
               finite_differences(reference_loss, &problem, weight, SIZE_MAX).at,
               array_size(weight) * sizeof(double));
    }
    Array none = reference_add(array_like(targets), (Array){1, 1, 1, &(double){-1}});
    for (int i = 0; i < COUNT(splits) * COUNT(thread_counts); i++) {
        Model *model = small_model("", splits[i % COUNT(splits)]);
        Machine machine = machine_with(thread_counts[i / COUNT(splits)]);
        Stepper *stepper = stepper_of(model, &machine);
        ck_assert_double_eq_tol(gradient_step(stepper, problem.inputs, targets, 0).loss,
                                reference_loss(&problem), TOLERANCE);
        assert_parameters_close(model, flat_array(model, model->parameters->gradients), gradients, TOLERANCE,
                                machine_label(&machine));
        StepResult empty = gradient_step(stepper, problem.inputs, none, 0);
        ck_assert(empty.loss == 0 && empty.gradient_norm == 0);
        stepper_free(stepper);
        model_free(model);
    }
    model_free(first);
}
END_TEST

Suite *step_seams_suite(void) {
    TCase *tests = tcase_create("seams");
    tcase_add_loop_test(tests, a_frozen_weight_stays_takes_no_memory_and_changes_no_other_gradient, 0,
                        2 * model_variant_count);
    tcase_add_test(tests, a_frozen_parameter_on_a_public_tape);
    tcase_add_test(tests, absent_targets_give_the_mean_over_the_others);
    Suite *suite = suite_create("step_seams");
    suite_add_tcase(suite, tests);
    return suite;
}
