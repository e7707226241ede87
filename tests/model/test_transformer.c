/* The whole model against its double-precision reference. */
#include <check.h>
#include <math.h>
#include <string.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"
#include "support/reference.h"

static const double TOLERANCE = 5e-5;

typedef struct {
    ReferenceModel reference;
    Array inputs, targets;
} Problem;

static Problem problem_of(const Model *model) {
    const Settings *settings = &model->settings;
    return (Problem){reference_model(model),
                     array_ids(settings->batch, settings->context, 0, SMALL_VOCABULARY - 1, 1),
                     array_ids(settings->batch, settings->context, 0, SMALL_VOCABULARY - 1, 2)};
}

static double reference_loss(const void *context) {
    const Problem *problem = context;
    Array losses =
        reference_cross_entropy(reference_logits(&problem->reference, problem->inputs), problem->targets);
    double sum = 0;
    for (size_t i = 0; i < array_size(losses); i++)
        sum += losses.at[i];
    return sum / (double)array_size(losses);
}

static double differentiate(const Model *model, const Machine *machine, const Problem *problem) {
    return model_differentiate(model, machine, problem->inputs, problem->targets);
}

/* Takes differences for up to `limit` elements of each weight. */
static void check_model(Model *model, size_t limit, const char *variant) {
    Problem problem = problem_of(model);
    Array logits = reference_logits(&problem.reference, problem.inputs);
    Array gradients = array_like(problem.reference.weights);
    double loss = reference_loss(&problem);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        Array weight = parameter_part(parameter, problem.reference.weights);
        memcpy(parameter_part(parameter, gradients).at,
               finite_differences(reference_loss, &problem, weight, limit).at,
               array_size(weight) * sizeof(double));
    }
    for (int index = 0; index < machine_count(); index++) {
        Machine machine = machine_at(index);
        const char *label = formatted("%s (%s)", variant, machine_label(&machine));
        assert_close(model_logits(model, &machine, problem.inputs), logits, TOLERANCE, "%s: logits", label);
        ck_assert_double_eq_tol(differentiate(model, &machine, &problem), loss, TOLERANCE * loss);
        assert_parameters_close(model, flat_array(model, model->parameters->gradients), gradients, TOLERANCE,
                                label);
    }
    model_free(model);
}

START_TEST(values_and_every_gradient_equal_the_reference) {
    check_model(small_model(model_variants[_i], ""), SIZE_MAX, model_variants[_i]);
}
END_TEST

START_TEST(an_odd_width_and_an_odd_number_of_heads) {
    const char *variant = _i ? "pos=alibi" : "pos=sinusoidal";
    check_model(small_model(variant, "layers=1 width=9 heads=3 ffn-width=5"), SIZE_MAX, variant);
}
END_TEST

static const char *const LARGER = "width=24 heads=3 ffn-width=40 context=100 batch=3";

START_TEST(values_past_a_tile_equal_the_reference) {
    Model *model = small_model(model_variants[_i], LARGER);
    Problem problem = problem_of(model);
    Array logits = reference_logits(&problem.reference, problem.inputs);
    for (int index = 0; index < machine_count(); index++) {
        Machine machine = machine_at(index);
        assert_close(model_logits(model, &machine, problem.inputs), logits, TOLERANCE, "%s (%s)",
                     model_variants[_i], machine_label(&machine));
    }
    model_free(model);
}
END_TEST

START_TEST(a_later_character_never_changes_an_earlier_prediction) {
    Model *model = small_model(model_variants[_i], "context=100");
    Array inputs = problem_of(model).inputs;
    const int places[] = {1, 17, 64, 99};
    for (int index = 0; index < 2 * machine_count(); index++) {
        Machine machine = machine_at(index / 2);
        machine.bf16 = index % 2;
        Array before = model_logits(model, &machine, inputs), changed = array_scaled(inputs, 1);
        int place = places[(_i + index) % COUNT(places)];
        for (int b = 0; b < inputs.batch; b++)
            for (int p = place; p < inputs.rows; p++)
                AT(changed, b, p, 0) = fmod(AT(inputs, b, p, 0) + 1, SMALL_VOCABULARY);
        Array after = model_logits(model, &machine, changed);
        assert_close(array_slice(after, 0, place, 0, after.cols),
                     array_slice(before, 0, place, 0, after.cols), 0, "%s (%s) before %d", model_variants[_i],
                     machine_label(&machine), place);
        ck_assert(AT(after, 0, place, 0) != AT(before, 0, place, 0));
    }
    model_free(model);
}
END_TEST

/* The masks are fixed by the step, so the model with dropout is a smooth function, and its slope along
 * a weight's gradient is that gradient's length. The differences here are of floats, and so coarse. */
START_TEST(the_gradient_with_dropout_is_the_slope_of_the_loss) {
    Model *model = small_model("dropout=0.3", "");
    Problem problem = problem_of(model);
    Machine machine = machine_with(1);
    double loss = differentiate(model, &machine, &problem);
    ck_assert(fabs(loss - reference_loss(&problem)) > 1e-3);
    assert_close(model_logits(model, &machine, problem.inputs),
                 reference_logits(&problem.reference, problem.inputs), TOLERANCE,
                 "prediction has no dropout");
    Array gradients = flat_array(model, model->parameters->gradients);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        Array gradient = parameter_part(parameter, gradients);
        Array weight = parameter_part(parameter, problem.reference.weights);
        double length = sqrt(array_dot(gradient, gradient)), step = 5e-3, rise = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            array_to_floats(reference_add(weight, array_scaled(gradient, sign * step / length)),
                            model->parameters->values + parameter->offset);
            rise += sign * differentiate(model, &machine, &problem);
        }
        array_to_floats(weight, model->parameters->values + parameter->offset);
        ck_assert_double_eq_tol(rise / (2 * step), length, 5e-3 * length);
    }
    model_free(model);
}
END_TEST

static double rms_of(const Model *model, const char *name) {
    const Parameter *parameter = parameters_find(model->parameters, name);
    ck_assert_msg(parameter, "no weight %s", name);
    Array weight = parameter_part(parameter, flat_array(model, model->parameters->values));
    return sqrt(array_dot(weight, weight) / (double)array_size(weight));
}

START_TEST(the_textbook_model_starts_as_the_textbook_says) {
    Settings settings;
    settings_defaults(&settings);
    Model *model = model_of(&settings, 65);
    ck_assert_uint_eq(parameters_total(model->parameters), (65 + 64 + 1 + 4 * (12 * 128 + 2)) * (size_t)128);
    const char *const plain[] = {"tokens", "positions", "blocks.0.mixer.query", "blocks.3.ffn.up"};
    for (int i = 0; i < COUNT(plain); i++)
        ck_assert_double_eq_tol(rms_of(model, plain[i]), 0.02, 6e-4);
    ck_assert_double_eq_tol(rms_of(model, "blocks.1.mixer.output"), 0.02 / sqrt(8), 2e-4);
    ck_assert_double_eq_tol(rms_of(model, "blocks.2.ffn.down"), 0.02 / sqrt(8), 2e-4);
    ck_assert(rms_of(model, "norm") == 1);

    settings.pos = POS_ROPE;
    Model *other = model_of(&settings, 65);
    ck_assert(rms_of(other, "tokens") == rms_of(model, "tokens"));
    ck_assert(rms_of(other, "blocks.3.ffn.up") == rms_of(model, "blocks.3.ffn.up"));
    model_free(other);
    model_free(model);
}
END_TEST

Suite *model_transformer_suite(void) {
    Suite *suite = suite_create("model_transformer");
    TCase *tests = tcase_create("transformer");
    tcase_add_loop_test(tests, values_and_every_gradient_equal_the_reference, 0, model_variant_count);
    tcase_add_loop_test(tests, an_odd_width_and_an_odd_number_of_heads, 0, 2);
    tcase_add_loop_test(tests, values_past_a_tile_equal_the_reference, 0, model_variant_count);
    tcase_add_loop_test(tests, a_later_character_never_changes_an_earlier_prediction, 0, model_variant_count);
    tcase_add_test(tests, the_gradient_with_dropout_is_the_slope_of_the_loss);
    tcase_add_test(tests, the_textbook_model_starts_as_the_textbook_says);
    suite_add_tcase(suite, tests);
    return suite;
}
