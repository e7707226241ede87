/* A model file is refused, or gives a model that can be run and laid out for export. */
#include "fuzz/input.h"
#include "interop/export.h"
#include "step/evaluate.h"
#include "store/model_file.h"

static void use(const Model *model) {
    Error error = {0};
    Machine machine;
    REQUIRE(machine_default(1, &machine, NULL) == SCRAWL_OK);
    int32_t ids[] = {0, model->tokenizer.size - 1, 0};
    Evaluation result;
    EvaluateOptions options = {.context = model->settings.context < 2 ? 1 : 2};
    succeeded(evaluate(model, &machine, &(Tokens){ids, 3, sizeof ids[0], false}, options, &result, &error),
              &error);

    const Settings *settings = &model->settings;
    Export job = {
        .model = model, .format = settings->seed % 2 ? FORMAT_HF : FORMAT_GGUF, .context = settings->context};
    if (succeeded(architecture_of(model, &job.architecture, &error), &error))
        REQUIRE(export_list_tensors(&job, NULL) == SCRAWL_OK);
    arena_free(&job.arena);
}

static void read_model(const char *path) {
    Model *model;
    Error error = {0};
    if (succeeded(model_file_load(path, NULL, &model, &error), &error)) {
        use(model);
        model_free(model);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_raw_and_resealed(data, size, read_model);
    return 0;
}
