#include "store/state_file.h"

#include <stdio.h>

#include "store/model_file.h"

static const FileKind STATE_KIND = {"state", 1};

typedef struct {
    char text[64];
} Prefix;

static Prefix prefix_of(const char *array) {
    Prefix prefix;
    snprintf(prefix.text, sizeof prefix.text, "%s.", array);
    return prefix;
}

void state_file_add_array(SafetensorsWriter *writer, const Model *model, const char *name,
                          const float *values) {
    model_file_add_array(writer, prefix_of(name).text, model->parameters, values);
}

Status state_file_write(SafetensorsWriter *writer, const Model *kept, Place place, Error *error) {
    model_file_add_description(writer, kept);
    state_file_add_array(writer, kept, "kept", kept->parameters->values);
    return safetensors_write(writer, &STATE_KIND, place, error);
}

Status state_file_open(Place place, const Recorder *recorder, Safetensors **file, Model **kept,
                       Error *error) {
    TRY(safetensors_open(place, &STATE_KIND, file, error));
    Status status = model_file_read_model(*file, prefix_of("kept").text, recorder, kept, error);
    if (status != SCRAWL_OK) {
        safetensors_close(*file);
        *file = NULL;
    }
    return status;
}

Status state_file_read_array(const Safetensors *file, const Model *model, const char *name, float *values,
                             Error *error) {
    return model_file_read_array(file, prefix_of(name).text, model->parameters, values, error);
}
