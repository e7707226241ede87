/* A run's folder: its name, its lock, and which files in it are ours. */
#ifndef RUN_FOLDER_H
#define RUN_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* In the order of a save. The state comes last, so the other files are never older than it. */
typedef enum { RUN_MODEL, RUN_METRICS, RUN_REPORT, RUN_STATE, RUN_LOCK, RUN_FILE_COUNT } RunFile;

/* A zeroed RunFolder is closed. */
typedef struct {
    char *paths[RUN_FILE_COUNT];
    bool locked;
    int lock; /* a descriptor */
} RunFolder;

/* Makes the first free runs/<name of `text`>-N. Release its name with free(). */
Status run_folder_make_default(const char *text, char **folder, Error *error);

/* Names the files, and touches nothing. Close it whatever the status. */
Status run_folder_open(RunFolder *folder, const char *path, Error *error);

/* Keeps other trainings out of an existing folder until it is closed or the process ends. */
Status run_folder_lock(RunFolder *folder, const char *path, Error *error);

/* Refuses a folder where a new run would overwrite a run (unless `force`) or someone else's file. */
Status run_folder_check_free(const RunFolder *folder, const char *path, bool force, Error *error);

/* Appends whole lines to metrics.jsonl, or none. */
Status run_folder_append_metrics(const RunFolder *folder, const char *lines, size_t size, Error *error);

void run_folder_close(RunFolder *folder);

#endif
