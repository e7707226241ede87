/* The files that a folder stands for. */
#ifndef TEXT_FOLDER_H
#define TEXT_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

#include "text/file_notes.h"

typedef struct {
    Status (*visit)(void *context, const char *path);
    void *context;
    const char *validation; /* the file or folder that is the validation text, or NULL */
    bool skip_metrics;      /* as in TextOptions */
    FileNotes *notes;
    size_t entries; /* met so far */
} Walk;

/* Visits the regular files in a folder and its subfolders, ordered by the bytes of their names so
 * that no locale or file system matters. Each thing skipped gets a note: hidden names, devices and
 * pipes, broken and circular links, the folders of scrawl's own runs, and the validation text. */
Status folder_walk(Walk *walk, const char *path, Error *error);

#endif
