#include "support/models.h"

#include <check.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/lora.h"

const char *const model_variants[] = {
    "pos=learned",
    "pos=sinusoidal pos-scale=1.5",
    "pos=rope",
    "pos=alibi",
    "pos=relative",
    "pos=none",
    "norm=rms",
    "norm=none",
    "ffn=swiglu",
    "ffn=relu2",
    "qk-norm=on",
    "token-shift=on",
    "tied-head=off",
    "residual=off",
    "attention-scale=0.9",
    "window=2",
    "window=2 global-tokens=1 pos=alibi",
    "pos=rope norm=rms ffn=swiglu",
    "pos=rope norm=rms ffn=relu2 qk-norm=on token-shift=on tied-head=off",
    "mixer=linear",
    "mixer=linear pos=rope qk-norm=on token-shift=on",
    "mixer=additive",
    "mixer=sgu",
    "biases=all norm-epsilon=0.3 token-shift=on",
    "kv-heads=1 head-size=6 pos=rope rope-base=50 qk-norm=on norm=rms norm-epsilon=0.3 biases=qkv",
    "isolate=on token-shift=on",
};
const int model_variant_count = COUNT(model_variants);

void apply_settings(Settings *settings, const char *list) {
    char name[32], value[32];
    for (int used; sscanf(list, " %31[^=]=%31s%n", name, value, &used) == 2; list += used) {
        Error error;
        if (settings_set(settings, name, value, &error) != SCRAWL_OK)
            ck_abort_msg("%s", error.message);
    }
    ck_assert_str_eq(list, "");
}

Model *model_of(const Settings *settings, int vocabulary_size) {
    uint32_t symbols[256];
    ck_assert_int_le(vocabulary_size, COUNT(symbols));
    for (int i = 0; i < vocabulary_size; i++)
        symbols[i] = 'a' + i;
    if (settings->isolate)
        symbols[vocabulary_size - 1] = SYMBOL_BOUNDARY;
    Model *model = NULL;
    Error error;
    if (model_create(settings,
                     &(Tokenizer){.symbols = symbols, .size = vocabulary_size, .kind = &CHARACTER_TOKENS},
                     &model, &error))
        ck_abort_msg("%s", error.message);
    return model;
}

Model *small_model(const char *variant, const char *changes) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, "layers=2 heads=2 width=8 ffn-width=12 context=5 batch=2 dropout=0 steps=100 "
                              "embedding-scale=0.7");
    apply_settings(&settings, variant);
    apply_settings(&settings, changes);
    Model *model = model_of(&settings, SMALL_VOCABULARY);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        bool gain = parameter->init.role == SCRAWL_GAIN, matrix = parameter->init.role == SCRAWL_MATRIX;
        double deviation = gain ? 0.3 : matrix ? 1 / sqrt(parameter->cols) : 0.7;
        if (lora_is_adapter(parameter->name)) /* so that s B A is of its matrix's size */
            deviation = 0.7 / sqrt(parameter->cols);
        Array values = array_normal(1, parameter->rows, parameter->cols, deviation, 100 + i);
        for (size_t j = 0; gain && j < array_size(values); j++)
            values.at[j] += 0.8;
        array_to_floats(values, parameter_values(model->parameters, parameter));
    }
    return model;
}

Array model_logits(const Model *model, const Machine *machine, Array ids) {
    Tape *tape = tape_create(model->parameters, machine);
    Recording transformer = model_record(tape, model, ids.batch, ids.rows, PASS_PREDICT);
    assert_planned(tape, NULL);
    array_to_ids(ids, scrawl_id_values(transformer.inputs));
    scrawl_forward(tape);
    Array logits = values_of(transformer.logits);
    scrawl_tape_free(tape);
    return logits;
}

double model_differentiate(const Model *model, const Machine *machine, Array inputs, Array targets) {
    Tape *tape = tape_create(model->parameters, machine);
    Recording transformer = model_record(tape, model, inputs.batch, inputs.rows, PASS_TRAIN);
    assert_planned(tape, transformer.losses);
    memset(model->parameters->gradients, 0, model->parameters->size * sizeof(float));
    array_to_ids(inputs, scrawl_id_values(transformer.inputs));
    array_to_ids(targets, scrawl_id_values(transformer.targets));
    double count = (double)array_size(targets), loss = scrawl_forward(tape) / count;
    scrawl_backward(tape, (float)(1 / count));
    scrawl_tape_free(tape);
    return loss;
}

Stepper *stepper_of(Model *model, const Machine *machine) {
    Stepper *stepper = NULL;
    Error error;
    if (stepper_create(model, machine, NULL, &stepper, &error) != SCRAWL_OK)
        ck_abort_msg("%s", error.message);
    return stepper;
}

StepResult gradient_step(Stepper *stepper, Array inputs, Array targets, int step) {
    static int32_t input_ids[1 << 14], target_ids[COUNT(input_ids)];
    if (array_size(inputs) > COUNT(input_ids))
        ck_abort_msg("the batch is too large for gradient_step");
    array_to_ids(inputs, input_ids);
    array_to_ids(targets, target_ids);
    return stepper_gradient(stepper, input_ids, target_ids, step);
}

Array flat_array(const Model *model, const float *values) {
    return array_of_floats(values, 1, 1, (int)model->parameters->size);
}

void assert_parameters_close(const Model *model, Array actual, Array expected, double tolerance,
                             const char *what) {
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *parameter = &model->parameters->entries[i];
        if (!parameter_is_frozen(parameter))
            assert_close(parameter_part(parameter, actual), parameter_part(parameter, expected), tolerance,
                         "%s: %s", what, parameter->name);
    }
}
