/* model.safetensors: the weights under their own names, with the settings and the vocabulary in
 * the metadata. docs/formats.md describes it. */
#ifndef STORE_MODEL_FILE_H
#define STORE_MODEL_FILE_H

#include "model/recorder.h"
#include "store/safetensors.h"

#define MODEL_FILE_NAME "model.safetensors"

/* Atomic. Refuses weights that are not finite. The same model gives the same bytes. */
Status model_file_save(const Model *model, Place place, Error *error);

/* `path` is a model file, or a run's folder. Takes memory for the weights only after finding all of
 * them in the file. `recorder` must be the one that the model was made with, and NULL is the
 * transformer. Free the model with model_free. */
Status model_file_load(const char *path, const Recorder *recorder, Model **model, Error *error);

/* The same for a file alone. */
Status model_file_open(Place place, const Recorder *recorder, Model **model, Error *error);

/* The parts of the above, for other files that hold a model. */

/* Whether a setting goes into a file: any in SCRAWL_GROUP_ALL, but an optional one at its default. */
bool model_file_stores(const Setting *row, const Settings *settings);

/* Adds those settings and the vocabulary. */
void model_file_add_description(SafetensorsWriter *writer, const Model *model);

/* Adds a flat array in the layout of `parameters`, as one tensor "<prefix><name>" for each. A frozen weight
 * goes with the parameters' own values, and is in no other array. */
void model_file_add_array(SafetensorsWriter *writer, const char *prefix, const Parameters *parameters,
                          const float *values);

/* The model that the file describes, with the weights stored under `prefix`. A setting that the file
 * lacks takes the table's default, and none is marked as given. */
Status model_file_read_model(const Safetensors *file, const char *prefix, const Recorder *recorder,
                             Model **model, Error *error);

/* Fills a flat array, and refuses values that are not finite. With `values` NULL, only checks that
 * every tensor is there. */
Status model_file_read_array(const Safetensors *file, const char *prefix, const Parameters *parameters,
                             float *values, Error *error);

#endif
