/* The files that a folder stands for. */
#ifndef TEXT_FOLDER_H
#define TEXT_FOLDER_H

#include "base/status.h"

typedef Status FileVisitor(void *context, const char *path, Error *error);

/* Visits the regular files in a folder and its subfolders, ordered by the bytes of their names so
 * that no locale or file system matters. Each thing skipped gets a note: hidden names, devices and
 * pipes, broken and circular links, the folders of scrawl's own runs, and the file or folder that is
 * the `validation` text, unless that is NULL. */
Status folder_walk(const char *path, const char *validation, FileVisitor *visit, void *context,
                   const Notes *notes, Error *error);

#endif
