/* Starting a run from the weights of another model. */
#include <string.h>

#include "base/printable.h"
#include "base/sizes.h"
#include "run/trainer.h"
#include "store/model_file.h"
#include "team/file.h"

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

static Status load_base(void *context, const char *path, Error *error) {
    Trainer *trainer = context;
    return model_file_load(path, &trainer->base, error);
}

Status fine_tune_open(Trainer *trainer, Error *error) {
    const char *path = trainer->request->init;
    TRY(team_read_file(trainer->team, path, MODEL_FILE_NAME, load_base, trainer, error));
    if (!(trainer->record->init = record_copy_text(trainer->record, path)))
        return FAIL_NO_MEMORY(error, "a file's name");
    Settings *settings = &trainer->record->settings;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        SettingText value = setting_format(row, &trainer->base->settings);
        bool given = settings_given(settings, row->name);
        if (say_in(row) == FIXED && given && !setting_equal(row, settings, &trainer->base->settings))
            return FAIL(
                error, SCRAWL_BAD_USAGE,
                "`%s=%s` conflicts with the model in %s, which has %s; leave it out, since `init` keeps "
                "the model's shape",
                row->name, setting_format(row, settings).text, printable(path).text, value.text);
        if (say_in(row) == FIXED) /* as given, so that no rule changes it */
            TRY(settings_set(settings, row->name, value.text, error));
        else if (say_in(row) == INHERITED && !given)
            TRY(setting_parse(row, value.text, settings, error));
    }
    return model_check_context(&trainer->base->settings, settings->context, error);
}

/* A table with a row for each character follows the vocabulary, whose ids shift as it grows; the rows of new
 * characters keep their initial values. Any other weight differs in size only along the context, whose first
 * positions are kept. Only a bias by distance can grow, and its last column already stood for all beyond. */
static void copy_weight(const Model *base, const Parameter *from, Model *model, const Parameter *to) {
    bool by_character = strcmp(to->name, "tokens") == 0 || strcmp(to->name, "head") == 0;
    for (int row = 0; row < MIN(from->rows, to->rows); row++) {
        int new_row = by_character ? tokenizer_find(&model->tokenizer, base->tokenizer.symbols[row]) : row;
        const float *old = base->parameters->values + from->offset + (size_t)row * (size_t)from->cols;
        float *copy = model->parameters->values + to->offset + (size_t)new_row * (size_t)to->cols;
        for (int col = 0; col < to->cols; col++)
            copy[col] = old[MIN(col, from->cols - 1)];
    }
}

Status fine_tune_copy(Trainer *trainer, Error *error) {
    const Model *base = trainer->base;
    Model *model = trainer->model;
    TRY(model_check_context(&base->settings, model->settings.context, error));
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *to = &model->parameters->entries[i];
        const Parameter *from = parameters_find(base->parameters, to->name);
        if (from)
            copy_weight(base, from, model, to);
    }
    if (model->tokenizer.size > base->tokenizer.size)
        note(&trainer->request->notes, "the vocabulary grows from %d to %d characters", base->tokenizer.size,
             model->tokenizer.size);
    model_free(trainer->base);
    trainer->base = NULL;
    return SCRAWL_OK;
}
