#include "model/model.h"

#include <stdlib.h>

#include "model/transformer.h"

/* The model's code is the only list of its weights: recording it on a spare tape declares them. */
Status model_list_parameters(const Settings *settings, int vocabulary_size, Parameters **list, Error *error) {
    *list = NULL;
    TRY(settings_check(settings, error));
    Parameters *parameters = scrawl_parameters_new(settings->seed);
    Machine any = {.kernels = kernels_available(0), .threads = 1};
    Tape *tape = parameters ? tape_create(parameters, &any) : NULL;
    Status status = SCRAWL_OK;
    if (!tape)
        status = FAIL_NO_MEMORY(error, "the model");
    else if (!transformer_record(tape, settings, vocabulary_size, 1, 1, PASS_PREDICT).losses)
        status = FAIL(error, tape->error.status, "%s", tape->error.message);
    scrawl_tape_free(tape);
    if (status == SCRAWL_OK)
        *list = parameters;
    else
        scrawl_parameters_free(parameters);
    return status;
}

static Status create(const Settings *settings, const Tokenizer *tokenizer,
                     Status (*give_memory)(Parameters *, bool, Error *), Model **model, Error *error) {
    *model = NULL;
    Model *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the model");
    made->settings = *settings;
    Status status = model_list_parameters(settings, tokenizer->size, &made->parameters, error);
    if (status == SCRAWL_OK)
        status = give_memory(made->parameters, false, error);
    if (status == SCRAWL_OK)
        status = tokenizer_copy(tokenizer, &made->tokenizer, error);
    if (status == SCRAWL_OK)
        *model = made;
    else
        model_free(made);
    return status;
}

Status model_create(const Settings *settings, const Tokenizer *tokenizer, Model **model, Error *error) {
    return create(settings, tokenizer, parameters_allocate, model, error);
}

Status model_create_zeroed(const Settings *settings, const Tokenizer *tokenizer, Model **model,
                           Error *error) {
    return create(settings, tokenizer, parameters_reserve, model, error);
}

void model_free(Model *model) {
    if (!model)
        return;
    tokenizer_free(&model->tokenizer);
    scrawl_parameters_free(model->parameters);
    free(model);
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
