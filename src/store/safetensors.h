/* The safetensors format (github.com/huggingface/safetensors):
 *
 *   8 bytes   n, little-endian
 *   n bytes   {"__metadata__": {key: text, ...},
 *              name: {"dtype": "F32", "shape": [...], "data_offsets": [begin, end]}, ...}
 *   the rest  the tensors, little-endian and row-major, back to back; offsets count from here
 *
 * Our own files carry a stamp in their metadata: "format", "format_version" and "checksum". The
 * checksum is the CRC-32 of every byte of the file but its own eight hexadecimal digits. */
#ifndef STORE_SAFETENSORS_H
#define STORE_SAFETENSORS_H

#include <jansson.h>
#include <stdio.h>

#include "base/file.h"
#include "base/printable.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");

enum { SAFETENSORS_MAX_HEADER = 16 << 20, CHECKSUM_DIGITS = 8 };

#define FORMAT_PREFIX "scrawl "
#define CHECKSUM_MARK "\"checksum\":\"" /* the digits follow the first of these in the header */
#define HEX_SUFFIX ".hex"

/* A git clone without Git LFS has a few lines of text in place of each large file. */
#define LFS_OPENING "version "
#define LFS_POINTER "a pointer that 'git lfs pull' would replace"

/* One of our formats. */
typedef struct {
    const char *name; /* "model" is stamped as "scrawl model", and so named in messages */
    int version;      /* the one written, and the newest read */
} FileKind;

/* The bytes in one number of a type such as "BF16", or 0 for a type that we do not know. */
size_t safetensors_type_size(const char *type);

/* A zeroed writer is empty and ready. Like a Buffer, it remembers a failure until the end. */
typedef struct {
    json_t *metadata, *tensors;
    Buffer pieces; /* where each tensor's values are */
    size_t data_size;
    bool failed;
} SafetensorsWriter;

/* Copies a text into the metadata. One that is not UTF-8, as a path may be, is stored in
 * hexadecimal under "<key>.hex", which the reader undoes. */
void safetensors_add_text(SafetensorsWriter *writer, const char *key, const char *text);

/* A matrix, or with `rows` 0 a vector. `values` is not copied, and must last until the write. */
void safetensors_add_typed(SafetensorsWriter *writer, const char *name, const char *type, int rows, int cols,
                           const void *values);

static inline void safetensors_add_tensor(SafetensorsWriter *writer, const char *name, int rows, int cols,
                                          const float *values) {
    safetensors_add_typed(writer, name, "F32", rows, cols, values);
}

/* Writes the file atomically, with the stamp of `kind` unless that is NULL. The same calls give the
 * same bytes. Releases the writer whether or not it succeeds. */
Status safetensors_write(SafetensorsWriter *writer, const FileKind *kind, Place place, Error *error);

typedef struct Safetensors {
    Printable name; /* for messages */
    bool foreign;   /* another program wrote it */
    FILE *stream;
    size_t size, data_start;
    size_t checksum_start;      /* where its digits are, or 0 */
    json_t *tensors, *metadata; /* the two parts of the header */
} Safetensors;

/* Opens a file of this kind after checking its stamp, every length and offset, and its checksum.
 * The message tells a truncated, an altered, a foreign and a newer file apart. Only the header is
 * held in memory. With `kind` NULL the file is another program's, and has no stamp or checksum. */
Status safetensors_open(Place place, const FileKind *kind, Safetensors **file, Error *error);

/* Whether a file bears our stamp, with a kind that starts with `name`: whole or damaged, as we wrote it or
 * saved again by others. */
bool safetensors_is_of_kind(Place place, const char *name);

static inline bool safetensors_is_ours(Place place) {
    return safetensors_is_of_kind(place, "");
}

void safetensors_close(Safetensors *file);

/* A text of the metadata, or NULL. It lasts until the file is closed. */
static inline const char *safetensors_text(const Safetensors *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

typedef struct {
    const char *type;      /* it lasts until the file is closed */
    json_int_t rows, cols; /* `rows` is 0 for a vector; both are -1 for what is no vector or matrix */
    size_t start, size;    /* in bytes, from the start of the file */
} StoredTensor;

/* False if there is no tensor of this name. */
bool safetensors_find(const Safetensors *file, const char *name, StoredTensor *tensor);

/* Reads the tensor of this name and shape. With `values` NULL, only checks that there is one. */
Status safetensors_read_typed(const Safetensors *file, const char *name, const char *type, int rows, int cols,
                              void *values, Error *error);

static inline Status safetensors_read(const Safetensors *file, const char *name, int rows, int cols,
                                      float *values, Error *error) {
    return safetensors_read_typed(file, name, "F32", rows, cols, values, error);
}

/* SCRAWL_BAD_INPUT, with "<path> is damaged or was altered: <detail>; <remedy>". The detail may quote
 * the file, or `error` itself: it is made printable. */
Status safetensors_damaged(const Safetensors *file, Error *error, const char *format, ...) PRINTF_LIKE(3);

#endif
