#include "interop/open.h"

#include "base/hub_name.h"
#include "store/model_file.h"

static Status open_latest(const char *path, const Recorder *recorder, Model **model, Error *error) {
    Safetensors *file;
    TRY(state_file_open(place_of(path), recorder, &file, model, error));
    Status status = state_file_read_array(file, *model, "weights", (*model)->parameters->values, error);
    safetensors_close(file);
    if (status != SCRAWL_OK) {
        model_free(*model);
        *model = NULL;
    }
    return status;
}

Status model_open(const char *name, const Recorder *recorder, Model **model, Error *error) {
    *model = NULL;
    Path path;
    TRY(hub_resolve(name, &path, error));
    return safetensors_is_of_kind(place_of(path.text), "state") ? open_latest(path.text, recorder, model, error)
                                                                : model_file_load(path.text, recorder, model, error);
}
