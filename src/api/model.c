#include "scrawl/model.h"

#include <string.h>

#include "api/require.h"
#include "base/sizes.h"
#include "store/model_file.h"

Status scrawl_model_load(const char *path, Model **model, Error *error) {
    REQUIRE(model, error);
    *model = NULL;
    REQUIRE(path, error);
    return model_file_load(path, NULL, model, error);
}

Status scrawl_model_save(const Model *model, const char *path, Error *error) {
    REQUIRE(model, error);
    REQUIRE(path, error);
    return model_file_save(model, place_of(path), error);
}

void scrawl_model_free(Model *model) {
    model_free(model);
}

const Settings *scrawl_model_settings(const Model *model) {
    return model ? &model->settings : NULL;
}

size_t scrawl_model_parameter_count(const Model *model) {
    return model ? parameters_total(model->parameters) : 0;
}

int scrawl_model_vocabulary_size(const Model *model) {
    return model ? model->tokenizer.size : 0;
}

size_t scrawl_model_token(const Model *model, int id, char *text, size_t size) {
    if (id < 0 || id >= scrawl_model_vocabulary_size(model))
        return 0;
    char bytes[TOKEN_MAX_BYTES];
    size_t length = (size_t)tokenizer_decode(&model->tokenizer, id, bytes);
    if (text)
        memcpy(text, bytes, MIN(length, size));
    return length;
}
