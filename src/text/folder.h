/* The files that a folder stands for. */
#ifndef TEXT_FOLDER_H
#define TEXT_FOLDER_H

#include "base/status.h"

typedef Status FileVisitor(void *context, const char *path, Error *error);

/* Visits the regular files in a folder and its subfolders, ordered by the bytes of their names so
 * that no locale or file system matters. Each thing skipped gets a note: hidden names, devices and
 * pipes, broken and circular links, and the folders of scrawl's own runs. */
Status folder_walk(const char *path, FileVisitor *visit, void *context, const Notes *notes, Error *error);

#endif
