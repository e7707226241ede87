#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "model/recorder.h"

static Status freeze(Model *model, Error *error) {
    Settings copy = model->settings;
    Parameters *parameters = model->parameters;
    char *rest;
    for (char *name = strtok_r(copy.freeze, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        if (!parameters_freeze(parameters, name))
            return FAIL(
                error, SCRAWL_BAD_USAGE,
                "`freeze` names '%s', but the model has no such weights; names are like tokens, blocks.0 "
                "and blocks.0.ffn",
                printable(name).text);
    return parameters->size ? SCRAWL_OK
                            : FAIL(error, SCRAWL_BAD_USAGE, "no weight is left to train; `freeze` fewer");
}

/* The model's code is the only list of its weights: recording it on a spare tape declares them. */
static Status declare(Model *model, Error *error) {
    TRY(settings_check(&model->settings, error));
    model->parameters = scrawl_parameters_new(model->settings.seed);
    Machine any = {.kernels = kernels_available(0), .threads = 1};
    Tape *tape = model->parameters ? tape_create(model->parameters, &any) : NULL;
    if (!tape)
        return FAIL_NO_MEMORY(error, "the model");
    Status status = model_record(tape, model, 1, 1, PASS_PREDICT).losses
                        ? freeze(model, error)
                        : FAIL(error, tape->error.status, "%s", tape->error.message);
    scrawl_tape_free(tape);
    return status;
}

Status model_list_parameters(const Settings *settings, int vocabulary_size, Parameters **list, Error *error) {
    Model model = {.settings = *settings, .tokenizer.size = vocabulary_size};
    Status status = declare(&model, error);
    if (status != SCRAWL_OK)
        scrawl_parameters_free(model.parameters);
    *list = status == SCRAWL_OK ? model.parameters : NULL;
    return status;
}

static Status create(const Settings *settings, const Tokenizer *tokenizer, bool zeroed, Model **model,
                     Error *error) {
    *model = NULL;
    Model *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the model");
    made->settings = *settings;
    Status status = tokenizer_copy(tokenizer, &made->tokenizer, error);
    if (status == SCRAWL_OK)
        status = declare(made, error);
    if (status == SCRAWL_OK)
        status = zeroed ? parameters_reserve(made->parameters, error)
                        : parameters_allocate(made->parameters, false, error);
    if (status == SCRAWL_OK)
        *model = made;
    else
        model_free(made);
    return status;
}

Status model_create(const Settings *settings, const Tokenizer *tokenizer, Model **model, Error *error) {
    return create(settings, tokenizer, false, model, error);
}

Status model_create_zeroed(const Settings *settings, const Tokenizer *tokenizer, Model **model,
                           Error *error) {
    return create(settings, tokenizer, true, model, error);
}

Status model_copy(const Model *model, Model **copy, Error *error) {
    TRY(model_create_zeroed(&model->settings, &model->tokenizer, copy, error));
    (*copy)->ngrams = ngrams_share(model->ngrams);
    (*copy)->pretrained = pretrained_share(model->pretrained);
    const Parameters *from = model->parameters, *to = (*copy)->parameters;
    for (int i = 0; i < from->count; i++)
        memcpy(parameter_values(to, &to->entries[i]), parameter_values(from, &from->entries[i]),
               parameter_size(&from->entries[i]) * sizeof(float));
    return SCRAWL_OK;
}

void model_free(Model *model) {
    if (!model)
        return;
    tokenizer_free(&model->tokenizer);
    ngrams_free(model->ngrams);
    scrawl_parameters_free(model->parameters);
    pretrained_free(model->pretrained);
    free(model);
}

int32_t model_boundary(const Model *model) {
    return model->settings.lines ? tokenizer_line_end(&model->tokenizer)
                                 : tokenizer_boundary(&model->tokenizer);
}

bool model_ends_at(const Model *model, int32_t id) {
    for (int i = 0; model->pretrained && i < model->pretrained->end_count; i++)
        if (id == model->pretrained->ends[i])
            return true;
    return id == model_boundary(model);
}

Chat model_chat(const Model *model) {
    return model->pretrained ? model->pretrained->chat : (Chat){CHAT_NONE, "", "", ""};
}

Status model_check_context(const Settings *settings, int context, Error *error) {
    if (context <= settings->context || (settings->pos != POS_LEARNED && settings->mixer != MIXER_SGU))
        return SCRAWL_OK;
    bool gating = settings->mixer == MIXER_SGU;
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "%s cannot go past their table, which ends at %d, so a context of %d is too long; use at most %d, "
        "or train with %s",
        gating ? "the gating unit's weights" : "learned positions", settings->context, context,
        settings->context, gating ? "`mixer=softmax`" : "`pos=rope` or `pos=alibi`");
}
