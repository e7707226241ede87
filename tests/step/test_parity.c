/* The model and the optimizers against what PyTorch made of the same weights and batches.
 * scripts/peers/parity.py writes the cases: small ones to tests/step/parity/, and for `make parity`
 * larger ones to the folder that SCRAWL_TEST_PARITY names. */
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"

static const double TOLERANCE = 1e-4;

enum { STEPS = 10 };

static Array numbers(const json_t *object, const char *key, int batch, int rows, int cols) {
    Array array = array_zeros(batch, rows, cols);
    const json_t *list = json_object_get(object, key);
    ck_assert_msg(json_array_size(list) == array_size(array), "%s has %zu numbers, not %zu", key,
                  json_array_size(list), array_size(array));
    for (size_t i = 0; i < array_size(array); i++)
        array.at[i] = json_number_value(json_array_get(list, i));
    return array;
}

static Array flat_numbers(const Model *model, const json_t *by_name) {
    Array flat = array_zeros(1, 1, (int)model->parameters->size);
    size_t trained = 0;
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        if (parameter_is_frozen(parameter))
            continue;
        memcpy(flat.at + parameter->offset,
               numbers(by_name, parameter->name, 1, parameter->rows, parameter->cols).at,
               parameter_size(parameter) * sizeof(double));
        trained++;
    }
    ck_assert_uint_eq(json_object_size(by_name), trained);
    return flat;
}

static Model *model_of_case(const json_t *vectors, const char *optimizer) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, json_string_value(json_object_get(vectors, "settings")));
    apply_settings(&settings, formatted("dropout=0 steps=%d optimizer=%s", STEPS, optimizer));
    Model *model = model_of(&settings, (int)json_integer_value(json_object_get(vectors, "vocabulary")));
    const json_t *weights = json_object_get(vectors, "weights");
    ck_assert_uint_eq(json_object_size(weights), model->parameters->count);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        array_to_floats(numbers(weights, parameter->name, 1, parameter->rows, parameter->cols),
                        parameter_values(model->parameters, parameter));
    }
    return model;
}

static void check_run(const json_t *vectors, const char *optimizer, const Machine *machine,
                      const char *label) {
    Model *model = model_of_case(vectors, optimizer);
    int batch = model->settings.batch, context = model->settings.context;
    Array inputs = numbers(vectors, "inputs", STEPS * batch, context, 1);
    Array targets = numbers(vectors, "targets", STEPS * batch, context, 1);
    Array shares = numbers(vectors, "rate_shares", 1, 1, STEPS);
    inputs.batch = targets.batch = batch;
    assert_close(model_logits(model, machine, inputs),
                 numbers(vectors, "logits", batch, context, model->tokenizer.size), TOLERANCE, "%s: logits",
                 label);

    Stepper *stepper = stepper_of(model, machine);
    Array losses = array_like(shares), norms = array_like(shares);
    for (int step = 0; step < STEPS; step++) {
        StepResult result = gradient_step(stepper, inputs, targets, step);
        if (step == 0)
            assert_parameters_close(model, flat_array(model, model->parameters->gradients),
                                    flat_numbers(model, json_object_get(vectors, "gradients")), TOLERANCE,
                                    label);
        stepper_update(stepper, step, shares.at[step]);
        losses.at[step] = result.loss;
        norms.at[step] = result.gradient_norm;
        inputs.at += array_size(inputs);
        targets.at += array_size(targets);
    }
    const json_t *run = json_object_get(vectors, optimizer);
    assert_close(losses, numbers(run, "losses", 1, 1, STEPS), TOLERANCE / array_largest(losses),
                 "%s: losses under %s", label, optimizer);
    assert_close(norms, numbers(run, "gradient_norms", 1, 1, STEPS), TOLERANCE, "%s: gradient norms under %s",
                 label, optimizer);
    stepper_free(stepper);
    model_free(model);
}

static void check_case(const char *path, const Machine *machine) {
    json_error_t error;
    json_t *vectors = json_load_file(path, 0, &error);
    ck_assert_msg(vectors, "%s: %s", path, error.text);
    const char *label = formatted("%s (%s)", strrchr(path, '/') + 1, machine_label(machine));
    size_t mark = arrays_mark();
    check_run(vectors, "adamw", machine, label);
    check_run(vectors, "muon", machine, label);
    arrays_release(mark);
    json_decref(vectors);
}

START_TEST(logits_gradients_and_ten_steps_equal_pytorch) {
    const char *folder = getenv("SCRAWL_TEST_PARITY");
    folder = folder ? folder : project_path("tests/step/parity");
    Machine machine = machine_at(_i);
    glob_t cases;
    ck_assert_msg(glob(formatted("%s/*.json", folder), 0, NULL, &cases) == 0, "no cases in %s", folder);
    for (size_t i = 0; i < cases.gl_pathc; i++)
        check_case(cases.gl_pathv[i], &machine);
    globfree(&cases);
}
END_TEST

Suite *step_parity_suite(void) {
    Suite *suite = suite_create("step_parity");
    TCase *tests = tcase_create("parity");
    tcase_add_loop_test(tests, logits_gradients_and_ten_steps_equal_pytorch, 0, machine_count());
    suite_add_tcase(suite, tests);
    return suite;
}
