/* state.safetensors: all that a resume needs, in one file, so that one rename commits a save.
 *
 *   metadata          the settings and vocabulary, as in a model file, and the caller's keys "run..."
 *   kept.<weight>     the weights that model.safetensors holds
 *   <array>.<weight>  each of the caller's arrays: the weights in training, the optimizer's moments */
#ifndef STORE_STATE_FILE_H
#define STORE_STATE_FILE_H

#include "model/recorder.h"
#include "store/safetensors.h"

#define STATE_FILE_NAME "state.safetensors"

/* Adds a flat array in the layout of the model's parameters. */
void state_file_add_array(SafetensorsWriter *writer, const Model *model, const char *name,
                          const float *values);

/* Adds the kept model, writes atomically, and releases the writer. */
Status state_file_write(SafetensorsWriter *writer, const Model *kept, Place place, Error *error);

/* Checks the whole file and reads the kept model. After a success, close the one and free the other. */
Status state_file_open(Place place, const Recorder *recorder, Safetensors **file, Model **kept, Error *error);

Status state_file_read_array(const Safetensors *file, const Model *model, const char *name, float *values,
                             Error *error);

#endif
