/* The bytes of one file, pipe or piece of memory, decompressed if they are gzip. */
#ifndef TEXT_SOURCE_H
#define TEXT_SOURCE_H

#include <stdbool.h>
#include <stdint.h>
#include <zlib.h>

#include "base/printable.h"
#include "base/status.h"
#include "text/options.h"

/* One input. Memory is read exactly as a file of the same name and bytes would be. */
typedef struct {
    const char *path;  /* a file, a folder, a pipe or "-" for standard input; with `bytes`, only a name */
    const void *bytes; /* NULL: read the path */
    size_t size;
} TextSource;

/* What one source held. Line ends, encoding and compression change neither figure. */
typedef struct {
    char *path; /* as it was given */
    size_t characters;
    uint32_t checksum; /* CRC-32 of the characters as UTF-8, or of the bytes */
} TextInput;

/* A source for each path, which it borrows. free() the list. */
Status sources_of_paths(const char *const *paths, int count, TextSource **sources, Error *error);

typedef struct {
    Printable name;    /* for messages */
    uint64_t expected; /* bytes in all, or 0 if that cannot be known beforehand */
    uint64_t fetched, delivered;
    const TextSource *input;
    int descriptor; /* -1 for memory */
    bool drained, gzip, inside_member;
    z_stream zlib; /* its input is what is left of `raw`, compressed or not */
    uint8_t raw[1 << 14];
} Source;

/* What messages call a path. */
Printable source_name(const char *path);

/* Whether a path has one of the endings, in any case and perhaps before .gz. NULL ends the list. */
bool source_has_ending(const char *path, const char *const *endings);

/* gzip is known by its content. With `literal`, the name must also end in .gz, so that no other
 * bytes are ever changed. Close the source even after a failure. */
Status source_open(Source *source, const TextSource *input, bool literal, Error *error);

/* Reads `room` bytes, and fewer only at the end. */
Status source_read(Source *source, char *bytes, size_t room, size_t *size, Error *error);

void source_close(Source *source);

#endif
