/* A training step: what may and may not change its result, and the optimizers against their formulas. */
#include "step/stepper.h"

#include <math.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"
#include "support/reference.h"

static const double ROUNDING = 2e-5;

static StepResult take_gradient(Stepper *stepper, const Model *model, int batch_seed, int step) {
    int sequences = model->settings.batch * model->settings.accumulate, context = model->settings.context;
    return gradient_step(stepper, array_ids(sequences, context, 0, SMALL_VOCABULARY - 1, batch_seed),
                         array_ids(sequences, context, 0, SMALL_VOCABULARY - 1, batch_seed + 1000), step);
}

static Array weights_of(const Model *model) {
    return flat_array(model, model->parameters->values);
}

static Array gradients_of(const Model *model) {
    return flat_array(model, model->parameters->gradients);
}

static const char *const splits[] = {"batch=12", "batch=6 accumulate=2", "batch=3 accumulate=4",
                                     "batch=1 accumulate=12"};

START_TEST(accumulation_and_threads_change_only_rounding) {
    const char *variant = _i ? "pos=relative token-shift=on context=70 dropout=0.2" : "dropout=0.2";
    const int thread_counts[] = {1, 2, 5, 16};
    StepResult expected = {0};
    Array expected_gradients = {0};
    for (int i = 0; i < COUNT(splits) * COUNT(thread_counts); i++) {
        Model *model = small_model(variant, splits[i % COUNT(splits)]);
        Machine machine = machine_with(thread_counts[i / COUNT(splits)]);
        Stepper *stepper = stepper_of(model, &machine);
        if (i > 0)
            take_gradient(stepper, model, 99, 2); /* must leave no trace */
        StepResult result = take_gradient(stepper, model, 0, 3);
        if (i == 0) {
            expected = result;
            expected_gradients = gradients_of(model);
        }
        ck_assert_double_eq_tol(result.loss, expected.loss, ROUNDING);
        ck_assert_double_eq_tol(result.gradient_norm, sqrt(array_dot(expected_gradients, expected_gradients)),
                                ROUNDING);
        assert_parameters_close(model, gradients_of(model), expected_gradients, ROUNDING,
                                formatted("%s (%s)", splits[i % COUNT(splits)], machine_label(&machine)));
        stepper_free(stepper);
        model_free(model);
    }
}
END_TEST

/* Over 8 steps the window grows from 32 to 112. Fixed windows are checked against the reference. */
static const struct {
    const char *growing, *fixed;
    int step;
} growths[] = {{"grow-context=0.5", "window=32", 0},
               {"grow-context=0.5", "window=62", 3},
               {"grow-context=0.5", "", 8},
               {"grow-context=0.5 window=40", "window=40", 3},
               {"grow-context=0.5 window=90 global-tokens=2", "window=62 global-tokens=2", 3}};

START_TEST(a_growing_context_trains_as_the_window_of_its_step) {
    Machine machine = machine_with(2);
    Model *models[] = {small_model("pos=rope context=112 steps=16", growths[_i].growing),
                       small_model("pos=rope context=112 steps=16", growths[_i].fixed)};
    for (int i = 0; i < COUNT(models); i++) {
        Stepper *stepper = stepper_of(models[i], &machine);
        take_gradient(stepper, models[i], 0, growths[_i].step);
        stepper_free(stepper);
    }
    assert_parameters_close(models[0], gradients_of(models[0]), gradients_of(models[1]), ROUNDING, "growing");
    model_free(models[0]);
    model_free(models[1]);
}
END_TEST

/* The stepper packs its weights, and a plain tape does not. */
START_TEST(packed_weights_give_the_same_gradient_in_each_precision) {
    Machine machine = machine_at(_i / 3);
    machine.precision = _i % 3 == 1 ? PRECISION_BF16 : PRECISION_FP32;
    machine.blas = _i % 3 == 2;
    Model *model = small_model("ffn=swiglu lr=0.05", "layers=1 width=70 ffn-width=401 batch=1 context=9");
    Array ids = array_ids(1, 9, 0, SMALL_VOCABULARY - 1, 0), targets = array_ids(1, 9, 0, 3, 1);
    Stepper *stepper = stepper_of(model, &machine);
    gradient_step(stepper, ids, targets, 0);
    stepper_update(stepper, 0, 1);
    gradient_step(stepper, ids, targets, 1);
    Array packed = gradients_of(model);
    model_differentiate(model, &machine, ids, targets);
    assert_parameters_close(model, packed, gradients_of(model), ROUNDING, machine_label(&machine));
    stepper_free(stepper);
    model_free(model);
}
END_TEST

START_TEST(each_step_has_its_own_dropout) {
    Model *model = small_model("dropout=0.2", "");
    Machine machine = machine_with(1);
    Stepper *stepper = stepper_of(model, &machine);
    double loss = take_gradient(stepper, model, 0, 0).loss;
    ck_assert(take_gradient(stepper, model, 0, 1).loss != loss);
    ck_assert(take_gradient(stepper, model, 0, 0).loss == loss);
    stepper_free(stepper);
    model_free(model);
}
END_TEST

static void train(Stepper *stepper, const Model *model, int first, int end) {
    for (int step = first; step < end; step++) {
        take_gradient(stepper, model, step, step);
        stepper_update(stepper, step, 1);
    }
}

static const char *const recipes[] = {
    "batch=7 context=20 width=24",
    "batch=1 context=200 pos=relative optimizer=muon",
    "batch=4 accumulate=2 context=40 width=40 ffn-width=70 optimizer=muon qk-norm=on token-shift=on",
    "batch=7 context=20 width=24 kv-heads=1 biases=all isolate=on lora=3 recompute=on",
};

/* The second run is also handed to a new stepper half way, as a resumed run is. */
START_TEST(the_same_run_gives_the_same_bits) {
    Machine machine = machine_with(SEVERAL_THREADS);
    machine.precision = _i / COUNT(recipes) == 1 ? PRECISION_BF16 : PRECISION_FP32;
    machine.blas = _i / COUNT(recipes) == 2;
    Model *models[3];
    Stepper *steppers[3];
    for (int i = 0; i < 3; i++) {
        models[i] = small_model("dropout=0.1 steps=6", recipes[_i % COUNT(recipes)]);
        steppers[i] = stepper_of(models[i], &machine);
    }
    train(steppers[0], models[0], 0, 6);
    train(steppers[1], models[1], 0, 3);
    StateArray saved[STATE_ARRAYS], resumed[STATE_ARRAYS];
    stepper_state(steppers[1], saved);
    stepper_state(steppers[2], resumed);
    for (int i = 0; i < STATE_ARRAYS; i++)
        memcpy(resumed[i].values, saved[i].values, models[1]->parameters->size * sizeof(float));
    train(steppers[2], models[2], 3, 6);

    assert_parameters_close(models[0], weights_of(models[2]), weights_of(models[0]), 0, "weights");
    for (int i = 0; i < 3; i++) {
        stepper_free(steppers[i]);
        model_free(models[i]);
    }
}
END_TEST

/* The references below give the direction that, times the rate, is taken from a weight. */
static Array adamw_direction(Array gradient, Array first, Array second, int step) {
    Array direction = array_like(gradient);
    for (size_t i = 0; i < array_size(gradient); i++) {
        first.at[i] = 0.9 * first.at[i] + 0.1 * gradient.at[i];
        second.at[i] = 0.99 * second.at[i] + 0.01 * gradient.at[i] * gradient.at[i];
        direction.at[i] =
            first.at[i] / (1 - pow(0.9, step + 1)) / (sqrt(second.at[i] / (1 - pow(0.99, step + 1))) + 1e-8);
    }
    return direction;
}

static Array muon_direction(Array gradient, Array buffer) {
    for (size_t i = 0; i < array_size(gradient); i++)
        buffer.at[i] = 0.95 * buffer.at[i] + gradient.at[i];
    Array x = reference_add(gradient, array_scaled(buffer, 0.95));
    x = array_scaled(x, 1 / (sqrt(array_dot(x, x)) + 1e-7));
    for (int i = 0; i < 5; i++) {
        Array gram = reference_linear(x, x), cubed = reference_product(gram, x);
        x = reference_add(reference_add(array_scaled(x, 3.4445), array_scaled(cubed, -4.7750)),
                          array_scaled(reference_product(gram, cubed), 2.0315));
    }
    return array_scaled(x, sqrt(fmax(1, (double)x.rows / x.cols)));
}

/* The change of every weight, from the library's own gradient. */
static Array expected_change(const Model *model, Array first, Array second, int step, double share) {
    const Settings *settings = &model->settings;
    Array weights = weights_of(model), gradients = gradients_of(model), change = array_like(weights);
    if (settings->clip > 0)
        gradients =
            array_scaled(gradients, fmin(1, settings->clip / (sqrt(array_dot(gradients, gradients)) + 1e-6)));
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *p = &model->parameters->entries[i];
        bool muon = settings->optimizer == OPTIMIZER_MUON && p->init.role == SCRAWL_MATRIX;
        Array gradient = parameter_part(p, gradients), momentum = parameter_part(p, first);
        Array direction = muon ? muon_direction(gradient, momentum)
                               : adamw_direction(gradient, momentum, parameter_part(p, second), step);
        double rate = share * (muon && settings->muon_lr != SETTING_AUTO ? settings->muon_lr : settings->lr);
        double decay = p->init.role == SCRAWL_GAIN ? 0 : settings->weight_decay;
        for (size_t j = 0; j < array_size(direction); j++)
            change.at[p->offset + j] = -rate * (direction.at[j] + decay * weights.at[p->offset + j]);
    }
    return change;
}

static const char *const optimizers[] = {
    "optimizer=adamw clip=0.1",
    "optimizer=adamw clip=0",
    "optimizer=muon clip=1000 width=20 ffn-width=7 muon-lr=auto",
    "optimizer=muon clip=0.1 layers=1 width=50 ffn-width=67 batch=8 context=30",
};

static void check_updates(const char *variant, const Machine *machine, int steps, double tolerance) {
    Model *model = small_model("lr=0.05 muon-lr=0.1 weight-decay=0.3 tied-head=off token-shift=on", variant);
    Stepper *stepper = stepper_of(model, machine);
    Array first = array_like(weights_of(model)), second = array_like(first);
    for (int step = 0; step < steps; step++) {
        double share = 1 - 0.25 * step;
        take_gradient(stepper, model, step, step);
        Array before = weights_of(model), expected = expected_change(model, first, second, step, share);
        stepper_update(stepper, step, share);
        assert_parameters_close(model, reference_add(weights_of(model), array_scaled(before, -1)), expected,
                                tolerance, formatted("step %d (%s)", step, machine_label(machine)));
    }
    stepper_free(stepper);
    model_free(model);
}

START_TEST(updates_follow_the_formulas) {
    Machine machine = machine_at(_i / COUNT(optimizers));
    check_updates(optimizers[_i % COUNT(optimizers)], &machine, 3, 1e-4);
}
END_TEST

static const char *const LARGE_MUON = "optimizer=muon layers=1 width=70 ffn-width=250 batch=8 context=40";

/* With many more threads than matrices, the threads share each matrix. */
START_TEST(large_weights_on_few_and_many_threads) {
    Machine machine = machine_with(_i % 2 ? 30 : 2);
    machine.blas = _i >= 2;
    check_updates(LARGE_MUON, &machine, 1, 1e-4);
    check_updates("layers=1 width=70 ffn-width=250", &machine, 1, 1e-4);
}
END_TEST

START_TEST(a_weight_that_is_not_finite_shows_in_the_result) {
    Machine machine = machine_at(_i);
    const char *const names[] = {"blocks.0.mixer.key", "blocks.1.ffn.up", "norm"};
    for (int i = 0; i < 2 * COUNT(names); i++) {
        Model *model = small_model("ffn=relu2", "");
        model->parameters->values[parameters_find(model->parameters, names[i / 2])->offset] =
            i % 2 ? NAN : INFINITY;
        Stepper *stepper = stepper_of(model, &machine);
        StepResult result = take_gradient(stepper, model, 0, 0);
        ck_assert_msg(!isfinite(result.loss) || !isfinite(result.gradient_norm), "%s", names[i / 2]);
        stepper_free(stepper);
        model_free(model);
    }
}
END_TEST

START_TEST(a_step_beyond_memory_is_refused) {
    Model *model = small_model("pos=rope", "width=2 heads=1 ffn-width=8000 layers=200 context=200000");
    bool pretrained = _i;
    model->pretrained = pretrained ? pretrained_new() : NULL;
    Machine machine = machine_with(1);
    Stepper *stepper = NULL;
    Error error;
    ck_assert(stepper_create(model, &machine, NULL, &stepper, &error) != SCRAWL_OK);
    assert_contains(error.message, "`context`");
    assert_contains(error.message, "`recompute=on`");
    ck_assert((strstr(error.message, "`width`") == NULL) == pretrained);
    model_free(model);
}
END_TEST

Suite *step_stepper_suite(void) {
    Suite *suite = suite_create("step_stepper");
    TCase *tests = tcase_create("stepper");
    tcase_add_loop_test(tests, accumulation_and_threads_change_only_rounding, 0, 2);
    tcase_add_loop_test(tests, a_growing_context_trains_as_the_window_of_its_step, 0, COUNT(growths));
    tcase_add_loop_test(tests, packed_weights_give_the_same_gradient_in_each_precision, 0,
                        3 * machine_count());
    tcase_add_test(tests, each_step_has_its_own_dropout);
    tcase_add_loop_test(tests, the_same_run_gives_the_same_bits, 0, 3 * COUNT(recipes));
    tcase_add_loop_test(tests, updates_follow_the_formulas, 0, COUNT(optimizers) * machine_count());
    tcase_add_loop_test(tests, large_weights_on_few_and_many_threads, 0, 4);
    tcase_add_loop_test(tests, a_weight_that_is_not_finite_shows_in_the_result, 0, machine_count());
    tcase_add_loop_test(tests, a_step_beyond_memory_is_refused, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
