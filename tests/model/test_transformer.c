/* The whole model against its double-precision reference. */
#include <check.h>
#include <math.h>
#include <string.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/fused.h"
#include "support/models.h"
#include "support/reference.h"

static const double TOLERANCE = 5e-5;

enum { SITES = 7 }; /* of dropout, in two layers */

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

/* A mask follows from the seed and its site's number, so a tape of dropped ones, in the model's order,
 * shows the model's masks. */
static void recover_masks(const Settings *settings, Array kept[SITES]) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    rig.parameters->seed = settings->seed;
    int batch = settings->batch, length = settings->context;
    Array one = {1, 1, 1, &(double){1}};
    Tensor *ones = rig_input(&rig, reference_add(array_zeros(batch, length, settings->width), one));
    Tensor *zeros = rig_input(&rig, array_zeros(batch, length, settings->heads));
    Tensor *units = rig_input(&rig, array_scaled(unit_vectors(batch, length, settings->heads), length));
    scrawl_attention_options options = {.heads = settings->heads, .dropout = (float)settings->dropout};
    Tensor *factors[SITES];
    for (int site = 0; site < SITES; site++)
        factors[site] = site % 3 == 1 ? scrawl_attention(rig.tape, zeros, zeros, units, &options)
                                      : scrawl_dropout(rig.tape, ones, options.dropout);
    rig_run(&rig, NULL);
    for (int site = 0; site < SITES; site++)
        kept[site] = values_of(factors[site]);
    rig_close(&rig);
}

static void check_model(Model *model, const char *variant) {
    Problem problem = problem_of(model);
    Array logits = reference_logits(&problem.reference, problem.inputs);
    Array gradients = array_like(problem.reference.weights), kept[SITES];
    if (model->settings.dropout > 0) {
        recover_masks(&model->settings, kept);
        problem.reference.kept = kept;
    }
    double loss = reference_loss(&problem);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        if (parameter_is_frozen(parameter))
            continue;
        Array weight = parameter_part(parameter, problem.reference.weights);
        memcpy(parameter_part(parameter, gradients).at,
               finite_differences(reference_loss, &problem, weight, SIZE_MAX).at,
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
    check_model(small_model(model_variants[_i], ""), model_variants[_i]);
}
END_TEST

START_TEST(an_odd_width_and_an_odd_number_of_heads) {
    const char *variant = _i ? "pos=alibi" : "pos=sinusoidal";
    check_model(small_model(variant, "layers=1 width=9 heads=3 ffn-width=5"), variant);
}
END_TEST

static const char *const FURTHER[] = {
    "heads=6 kv-heads=2 head-size=3 pos=relative",
    "head-size=3 biases=qkv mixer=additive",
    "head-size=3 biases=qkv mixer=linear",
    "biases=all mixer=sgu",
    "biases=all dropout=0.3",
    "lora=2 ffn=swiglu kv-heads=1 pos=rope",
    "lora=3 lora-alpha=2 lora-targets=value,down biases=all dropout=0.3",
    "lora=2 train-blocks=1 tied-head=off",
    "train-blocks=1",
    "lora=2 recompute=on isolate=on",
};

START_TEST(groups_biases_and_adapters_equal_the_reference) {
    check_model(small_model(FURTHER[_i], ""), FURTHER[_i]);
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
        machine.precision = index % PRECISION_COUNT;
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

START_TEST(dropout_acts_on_embeddings_attention_weights_and_branches) {
    const char *variant = _i ? "dropout=0.3 pos=relative residual=off" : "dropout=0.3";
    check_model(small_model(variant, ""), variant);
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
    tcase_add_loop_test(tests, groups_biases_and_adapters_equal_the_reference, 0, COUNT(FURTHER));
    tcase_add_loop_test(tests, values_past_a_tile_equal_the_reference, 0, model_variant_count);
    tcase_add_loop_test(tests, a_later_character_never_changes_an_earlier_prediction, 0, model_variant_count);
    tcase_add_loop_test(tests, dropout_acts_on_embeddings_attention_weights_and_branches, 0, 2);
    tcase_add_test(tests, the_textbook_model_starts_as_the_textbook_says);
    suite_add_tcase(suite, tests);
    return suite;
}
