/* A model file is refused, or gives a model that can be run and laid out for export. */
#include "fuzz/input.h"
#include "store/model_file.h"

static void read_model(const char *path) {
    Model *model;
    Error error = {0};
    if (succeeded(model_file_load(path, NULL, &model, &error), &error)) {
        if (!model_borrows(model)) /* a fuzzed path is no place to look for a base */
            use_model(model, model->settings.seed);
        model_free(model);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_raw_and_resealed(data, size, read_model);
    return 0;
}
