/* A RunRecord as texts in the metadata of state.safetensors. docs/runs.md lists the keys. */
#ifndef RUN_RECORD_FILE_H
#define RUN_RECORD_FILE_H

#include "run/record.h"
#include "store/safetensors.h"

/* Adds all but record->settings, which the file has as those of its model. */
void record_file_add(SafetensorsWriter *writer, const RunRecord *record);

/* Fills a zeroed record, which is to be freed whatever the status. `settings` are the stored model's. */
Status record_file_read(const Safetensors *file, const Settings *settings, RunRecord *record, Error *error);

#endif
