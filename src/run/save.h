/* Everything that a run writes, and reads back. Nothing is written for a run whose folder is not held.
 *
 * The state alone decides where a run stands: it holds the kept weights and the latest history too, and it is
 * renamed into place last. A kill between two files leaves a model or metrics that are whole but ahead
 * of it. A resume cuts the metrics back, and then takes the same steps again, to the same bits. */
#ifndef RUN_SAVE_H
#define RUN_SAVE_H

#include "run/run.h"
#include "step/stepper.h"
#include "store/safetensors.h"

enum { SAVE_MODEL = 1 << RUN_MODEL, SAVE_METRICS = 1 << RUN_METRICS, SAVE_STATE = 1 << RUN_STATE };

/* Replaces the files in a set of those bits, each atomically. Before the state comes stepper_gather. */
Status save_files(Run *run, Stepper *stepper, int files, const Notes *notes, Error *error);

/* The first save of a sitting. */
Status save_begin(Run *run, Stepper *stepper, const Notes *notes, Error *error);

/* Adds the history's last point to metrics.jsonl. */
Status save_point(const Run *run, Error *error);

/* For a finished run: writes the model and the metrics again where they are missing or damaged. */
Status save_repair(Run *run, const Notes *notes, Error *error);

/* Reads the record and the kept model, by the recorder of `asked`, which may be NULL. Close `state` either
 * way. */
Status save_read(Place place, const Settings *asked, Run *run, Safetensors **state, Error *error);

/* Puts the lines of metrics.jsonl that are older than the state's before them, as far as they can be read. */
Status save_read_metrics(Run *run, Error *error);

Status save_read_arrays(const Safetensors *state, const Model *model, Stepper *stepper, Error *error);

#endif
