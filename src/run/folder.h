/* A run's folder: its name, its lock, and which files in it are ours. While a run writes, it holds the folder
 * by its descriptor, so that it can never write into another that has taken the name. */
#ifndef RUN_FOLDER_H
#define RUN_FOLDER_H

#include "base/arena.h"
#include "base/file.h"

/* In the order of a save. The state follows the model and the metrics, so they are never older than it. */
typedef enum { RUN_MODEL, RUN_METRICS, RUN_STATE, RUN_REPORT, RUN_LOCK, RUN_FILE_COUNT } RunFile;

/* A zeroed RunFolder has no name. */
typedef struct {
    const char *path, *paths[RUN_FILE_COUNT];
    Arena names; /* earlier ones too, since callers may still point at them */
    bool held;
    int descriptor, lock;
} RunFolder;

/* Makes the first free runs/<name of `text`>-N. Release its name with free(). */
Status run_folder_make_default(const char *text, char **path, Error *error);

/* Names the folder and its files, and touches nothing. Free it whatever the status. */
Status run_folder_name(RunFolder *folder, const char *path, Error *error);

/* Opens an existing folder, and keeps other trainings out until it is released or the process ends. */
Status run_folder_hold(RunFolder *folder, Error *error);

/* Makes and holds the folder of a new run. One without a name is called after `text`. */
Status run_folder_make(RunFolder *folder, const char *text, bool force, Error *error);

Place run_folder_place(const RunFolder *folder, RunFile file);

static inline bool run_folder_has(const RunFolder *folder, RunFile file) {
    return place_exists(run_folder_place(folder, file));
}

/* Refuses a folder where a new run would overwrite a run (unless `force`) or someone else's file. */
Status run_folder_check_free(const RunFolder *folder, bool force, Error *error);

/* Whether a held folder has been removed, or its lock has. */
bool run_folder_is_lost(const RunFolder *folder);

/* Catches up with what has happened to a held folder, and says so. A renamed one gets its new name. A lost
 * one is replaced by an empty one, under the same name if that is free; failing that, it has no name. */
Status run_folder_follow(RunFolder *folder, const Notes *notes, Error *error);

/* Lets others in. The names last until it is freed. */
void run_folder_release(RunFolder *folder);

void run_folder_free(RunFolder *folder);

#endif
