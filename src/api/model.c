#include "scrawl/model.h"

#include "formats/model_file.h"

Status scrawl_model_load(const char *path, Model **model, Error *error) {
    *model = NULL;
    return model_file_load(path, model, error);
}

Status scrawl_model_save(const Model *model, const char *path, Error *error) {
    return model_file_save(model, path, error);
}

void scrawl_model_free(Model *model) {
    model_free(model);
}

const Settings *scrawl_model_settings(const Model *model) {
    return &model->settings;
}

size_t scrawl_model_parameter_count(const Model *model) {
    return parameters_total(model->parameters);
}

int scrawl_model_vocabulary_size(const Model *model) {
    return model->vocabulary.size;
}
