/* A state file is refused, or gives the kept model, the run's record and the arrays that it names. */
#include "fuzz/input.h"
#include "run/record.h"
#include "store/model_file.h"

static void read_state(const char *path) {
    Safetensors *file;
    Model *model;
    Error error = {0};
    if (!succeeded(state_file_open(place_of(path), NULL, &file, &model, &error), &error))
        return;
    RunRecord record = {0};
    if (succeeded(record_file_read(file, &model->settings, &record, &error), &error))
        REQUIRE(record.progress.step <= record.settings.steps && record_text_count(&record) > 0);
    succeeded(state_file_read_array(file, model, "weights", model->parameters->values, &error), &error);
    record_free(&record);
    model_free(model);
    safetensors_close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_raw_and_resealed(data, size, read_state);
    return 0;
}
