/* Starting one model from the weights of another. */
#include <stdio.h>

#include "model/lora.h"
#include "model/model.h"

const Parameter *model_adapter(const Model *model, const Parameter *weight, char letter) {
    char name[PARAMETER_NAME_SIZE + sizeof ".lora_a"];
    snprintf(name, sizeof name, "%s.lora_%c", weight->name, letter);
    return parameters_find(model->parameters, name);
}

/* y += factor x. The fixed inner loop is one that compilers vectorise. */
static void add_scaled(float *restrict y, const float *restrict x, float factor, size_t count) {
    enum { GROUP = 16 };
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP)
        for (size_t j = 0; j < GROUP; j++)
            y[i + j] += factor * x[i + j];
    for (; i < count; i++)
        y[i] += factor * x[i];
}

void model_read_merged(const Model *model, const Parameter *weight, float *values) {
    parameter_read(model->parameters, weight, 0, weight->rows, values);
    const Parameter *a = model_adapter(model, weight, 'a'), *b = model_adapter(model, weight, 'b');
    if (!a || !b)
        return;
    const float *down = parameter_values(model->parameters, a), *up = parameter_values(model->parameters, b);
    float scale = (float)settings_lora_scale(&model->settings);
    size_t rank = (size_t)a->rows, cols = (size_t)weight->cols;
    for (size_t row = 0; row < (size_t)weight->rows; row++)
        for (size_t r = 0; r < rank; r++)
            add_scaled(values + row * cols, down + r * cols, scale * up[row * rank + r], cols);
}

/* The weight of `start` that `weight` continues, or NULL for a new adapter. */
static const Parameter *source_of(const Model *start, const Parameter *weight, bool same_adapters) {
    return same_adapters || !lora_is_adapter(weight->name) ? parameters_find(start->parameters, weight->name)
                                                           : NULL;
}

static Status inherit(const Model *start, Model *model, Error *error) {
    const Settings *before = &start->settings, *now = &model->settings;
    bool same_adapters =
        before->lora && before->lora == now->lora && settings_lora_scale(before) == settings_lora_scale(now);
    Parameters *parameters = model->parameters;
    Parameter *end = parameters->entries + parameters->count;
    for (Parameter *weight = parameters->entries; weight < end; weight++) {
        const Parameter *from = source_of(start, weight, same_adapters);
        if (from ? from->cols != weight->cols || from->rows < weight->rows : !lora_is_adapter(weight->name))
            return FAIL(error, SCRAWL_BAD_USAGE,
                        "the model has no %s of %d x %d to start from; keep its shape", weight->name,
                        weight->rows, weight->cols);
        if (!from)
            continue;
        weight->init.deviation = 0; /* drawing values that are about to be replaced would take seconds */
        bool merges =
            model_adapter(start, from, 'a') && !(same_adapters && model_adapter(model, weight, 'a'));
        if (parameter_is_frozen(weight) && parameter_is_view(from) && !merges)
            parameters_view(parameters, weight, from->view);
    }
    TRY(parameters_allocate(parameters, false, error));
    for (const Parameter *weight = parameters->entries; weight < end; weight++) {
        const Parameter *from = source_of(start, weight, same_adapters);
        if (!from || parameter_is_view(weight))
            continue;
        float *values = parameter_values(parameters, weight);
        if (from->rows > weight->rows || (same_adapters && model_adapter(model, weight, 'a')))
            parameter_read(start->parameters, from, 0, weight->rows, values);
        else
            model_read_merged(start, from, values);
    }
    return SCRAWL_OK;
}

Status model_derive(const Model *start, const Settings *settings, Model **model, Error *error) {
    TRY(model_declare(settings, &start->tokenizer, model, error));
    (*model)->pretrained = pretrained_share(start->pretrained);
    return model_keep_if_ok(inherit(start, *model, error), model);
}
