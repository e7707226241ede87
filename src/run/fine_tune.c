/* Starting a run from the weights of another model. */
#include <string.h>

#include "base/printable.h"
#include "base/sizes.h"
#include "run/stages.h"

typedef enum {
    OWN,       /* the new run's to choose */
    INHERITED, /* the model's, unless it is given */
    FIXED      /* the model's: its weights mean nothing under another value */
} Say;

static Say say_in(const Setting *row) {
    if (strcmp(row->name, "context") == 0 || strcmp(row->name, "lines") == 0)
        return INHERITED;
    if (strcmp(row->name, "tokenizer") == 0)
        return FIXED;
    return row->group == SCRAWL_GROUP_MODEL && strcmp(row->name, "dropout") != 0 ? FIXED : OWN;
}

Status fine_tune_settings(const RunRequest *request, const Model *base, Settings *settings, Error *error) {
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        SettingText value = setting_format(row, &base->settings);
        Origin origin = settings_origin(settings, row->name);
        bool differs = say_in(row) == FIXED && !setting_equal(row, settings, &base->settings);
        if (differs && origin == FROM_CALLER)
            return FAIL(
                error, SCRAWL_BAD_USAGE,
                "`%s=%s` conflicts with the model in %s, which has %s; leave it out, since `init` keeps "
                "the model's shape",
                row->name, setting_format(row, settings).text, printable(request->init).text, value.text);
        if (differs && origin == FROM_FILE)
            note(&request->notes, "the model keeps its `%s=%s`, though the preset file says %s", row->name,
                 value.text, setting_format(row, settings).text);
        if (say_in(row) == FIXED) /* as given, so that no rule changes it */
            TRY(settings_set(settings, row->name, value.text, error));
        else if (say_in(row) == INHERITED && origin == FROM_PRESET)
            TRY(setting_parse(row, value.text, settings, error));
    }
    return model_check_context(&base->settings, settings->context, error);
}

/* Where a row or column goes that stands for a token, or for something after the tokens. Ids shift as the
 * vocabulary grows. */
static int moved(const Model *base, const Model *model, int index) {
    int old_size = base->tokenizer.size;
    return index < old_size ? tokenizer_find(&model->tokenizer, base->tokenizer.symbols[index])
                            : index - old_size + model->tokenizer.size;
}

/* What belongs to new tokens keeps its initial values. Any other weight differs in size only along the
 * context, whose first positions are kept. Only a bias by distance can grow, and its last column stood for
 * all beyond. */
static void copy_weight(const Model *base, const Parameter *from, Model *model, const Parameter *to) {
    bool token_rows = strcmp(to->name, "tokens") == 0 || strcmp(to->name, "head") == 0;
    bool token_cols = strcmp(to->name, "hints") == 0;
    for (int row = 0; row < MIN(from->rows, to->rows); row++) {
        const float *old = parameter_values(base->parameters, from) + (size_t)row * (size_t)from->cols;
        float *copy = parameter_values(model->parameters, to) +
                      (size_t)(token_rows ? moved(base, model, row) : row) * (size_t)to->cols;
        for (int col = 0; col < (token_cols ? from : to)->cols; col++)
            copy[token_cols ? moved(base, model, col) : col] = old[MIN(col, from->cols - 1)];
    }
}

Status fine_tune_copy(const Model *base, Model *model, const Notes *notes, Error *error) {
    TRY(model_check_context(&base->settings, model->settings.context, error));
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *to = &model->parameters->entries[i];
        const Parameter *from = parameters_find(base->parameters, to->name);
        if (from)
            copy_weight(base, from, model, to);
    }
    if (base->ngrams)
        note(notes, "the counts are made anew, from this text alone; to keep what the model has counted, "
                    "name its text too");
    if (model->tokenizer.size > base->tokenizer.size)
        note(notes, "the vocabulary grows from %d to %d characters", base->tokenizer.size,
             model->tokenizer.size);
    return SCRAWL_OK;
}
