/* The bytes of one file, pipe or piece of memory, decompressed if they are gzip. */
#ifndef TEXT_SOURCE_H
#define TEXT_SOURCE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

#include "base/printable.h"
#include "base/status.h"

/* One input. Memory is read exactly as a file of the same name and bytes would be. */
typedef struct {
    const char *path;  /* a file, a folder, a pipe or "-" for standard input; with `bytes`, only a name */
    const void *bytes; /* NULL: read the path */
    size_t size;
} TextSource;

/* A source for each path, which it borrows. free() the list. */
Status sources_of_paths(const char *const *paths, int count, TextSource **sources, Error *error);

typedef struct {
    Printable name;    /* for messages */
    uint64_t expected; /* bytes in all, or 0 if that cannot be known beforehand */
    uint64_t delivered;
    FILE *file;
    gzFile gzip;          /* if not NULL, it reads the file, compressed or not */
    int flags_to_restore; /* of a descriptor that did not block; or 0 */
} Source;

/* What messages call a path. */
Printable source_name(const char *path);

/* gzip is known by its content. With `literal`, the name must also end in .gz, so that no other
 * bytes are ever changed. Close the source even after a failure. */
Status source_open(Source *source, const TextSource *input, bool literal, Error *error);

/* Reads `room` bytes, and fewer only at the end. */
Status source_read(Source *source, char *bytes, size_t room, size_t *size, Error *error);

void source_close(Source *source);

#endif
