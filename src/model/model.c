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

static Status create(const Settings *settings, const Vocabulary *vocabulary,
                     Status (*give_memory)(Parameters *, bool, Error *), Model **model, Error *error) {
    *model = NULL;
    Model *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the model");
    made->settings = *settings;
    Status status = model_list_parameters(settings, vocabulary->size, &made->parameters, error);
    if (status == SCRAWL_OK)
        status = give_memory(made->parameters, false, error);
    if (status == SCRAWL_OK)
        status = vocabulary_copy(vocabulary, &made->vocabulary, error);
    if (status == SCRAWL_OK)
        *model = made;
    else
        model_free(made);
    return status;
}

Status model_create(const Settings *settings, const Vocabulary *vocabulary, Model **model, Error *error) {
    return create(settings, vocabulary, parameters_allocate, model, error);
}

Status model_create_zeroed(const Settings *settings, const Vocabulary *vocabulary, Model **model,
                           Error *error) {
    return create(settings, vocabulary, parameters_reserve, model, error);
}

void model_free(Model *model) {
    if (!model)
        return;
    vocabulary_free(&model->vocabulary);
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
        settings->context, gating ? "--mixer softmax" : "--pos rope or --pos alibi");
}

Status model_choose_machine(const Settings *settings, const Notes *notes, Machine *machine, Error *error) {
    TRY(machine_default(settings->threads == SETTING_AUTO ? 0 : settings->threads, machine, error));
    machine->blas = settings->products == PRODUCTS_BLAS;
    if (settings->precision != PRECISION_BF16)
        return SCRAWL_OK;
    machine->bf16 = kernels_have_bf16(machine->kernels) && !machine->blas;
    if (machine->blas)
        note(notes, "products through OpenBLAS have no bf16, so this uses fp32");
    else if (!machine->bf16)
        note(notes, "the %s kernels have no bf16 instructions on this CPU, so this uses fp32",
             kernels_name(machine->kernels));
    return SCRAWL_OK;
}
