#include "store/safetensors.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/printable.h"
#include "base/sizes.h"

#define STAMP "\"format\":\"" FORMAT_PREFIX

enum {
    LENGTH_BYTES = 8,
    LARGEST_READ = 1 << 30,
    /* A parsed JSON value takes up to a hundred times the bytes of its text, so they are limited too. */
    MAX_HEADER_VALUES = 1 << 20,
};

struct Safetensors {
    int descriptor;
    size_t size, data_start;
    size_t checksum_start; /* where its digits are, or 0 */
    json_t *header;
    json_t *metadata; /* the header's while the file is checked, and then `texts` */
    json_t *texts;    /* the metadata with hexadecimal values decoded */
    char path[];
};

/* A tensor's entry in the header. A vector has `rows` 0. */
typedef struct {
    json_int_t rows, cols, begin, end;
} Entry;

Status safetensors_damaged(const Safetensors *file, Error *error, const char *format, ...) {
    char detail[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is damaged or was altered: %s; restore it from a copy, or train again",
                printable(file->path).text, printable(detail).text);
}

static Status truncated(const Safetensors *file, size_t needed, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is truncated: it has %zu bytes and needs at least %zu; copy or download it again",
                printable(file->path).text, file->size, needed);
}

static Status foreign(const Safetensors *file, const FileKind *kind, const char *what, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is not a scrawl %s file: it is %s; name a run's folder that `scrawl train` wrote",
                printable(file->path).text, kind->name, what);
}

static Status read_at(const Safetensors *file, size_t offset, void *bytes, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file->descriptor, (char *)bytes + done, MIN(size - done, LARGEST_READ),
                              (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return safetensors_damaged(file, error, "it shrank while it was read");
        else if (errno != EINTR)
            return file_failure("read", printable(file->path).text, errno, error);
    }
    return SCRAWL_OK;
}

/* Without O_NONBLOCK, opening a pipe would wait for its writer. */
static int open_to_read(Place place) {
    return openat(place.folder, place.name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Searches the header's text, which need not be whole or well formed. Another program may have written it
 * again, in any order and with spaces. Quotes inside a JSON string are escaped, so none can pose as the
 * stamp. */
static bool has_stamp(int descriptor) {
    static const char opening[] = "{\"__metadata__\":{" STAMP;
    char piece[4096];
    size_t matched = 0;
    for (off_t at = 0; at < SAFETENSORS_MAX_HEADER; at += (off_t)sizeof piece) {
        ssize_t size = pread(descriptor, piece, sizeof piece, LENGTH_BYTES + at);
        if (size <= 0 || (at == 0 && piece[0] != '{'))
            return false;
        if (at == 0 && memcmp(piece, opening, MIN((size_t)size, strlen(opening))) == 0)
            return true; /* even if it was cut short of the stamp */
        for (ssize_t i = 0; i < size; i++) {
            if (piece[i] == STAMP[matched])
                matched++;
            else if (!strchr(" \t\r\n", piece[i]))
                matched = piece[i] == STAMP[0];
            if (matched == strlen(STAMP))
                return true;
        }
    }
    return false;
}

bool safetensors_is_ours(Place place) {
    int descriptor = open_to_read(place);
    if (descriptor < 0)
        return false;
    bool ours = has_stamp(descriptor);
    close(descriptor);
    return ours;
}

static const char *guess_format(const void *opening) {
    if (memcmp(opening, "GGUF", 4) == 0)
        return "a GGUF file, which scrawl writes but does not read";
    if (memcmp(opening, "PK\3\4", 4) == 0)
        return "a zip archive or a PyTorch checkpoint";
    return "not in the safetensors format";
}

static size_t count_values(const char *json, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += json[i] == ',' || json[i] == '[' || json[i] == '{';
    return count;
}

/* Leaves file->header NULL if the text is not JSON. */
static Status parse_header(Safetensors *file, size_t length, Error *error) {
    char *json = malloc(length + 1);
    if (!json)
        return FAIL_NO_MEMORY(error, "a file's header");
    Status status = read_at(file, LENGTH_BYTES, json, length, error);
    if (status == SCRAWL_OK && count_values(json, length) <= MAX_HEADER_VALUES) {
        json[length] = '\0';
        const char *mark = strstr(json, CHECKSUM_MARK);
        if (mark)
            file->checksum_start = LENGTH_BYTES + (size_t)(mark - json) + strlen(CHECKSUM_MARK);
        errno = 0; /* Jansson reports some failed allocations as errors of syntax */
        file->header = json_loadb(json, length, JSON_REJECT_DUPLICATES, NULL);
        if (!file->header && errno == ENOMEM)
            status = FAIL_NO_MEMORY(error, "a file's header");
    }
    free(json);
    return status;
}

static Status read_header(Safetensors *file, const FileKind *kind, Error *error) {
    uint64_t length = 0;
    TRY(read_at(file, 0, &length, MIN(file->size, LENGTH_BYTES), error));
    if (length <= SAFETENSORS_MAX_HEADER) {
        file->data_start = LENGTH_BYTES + (size_t)length;
        if (file->data_start <= file->size)
            TRY(parse_header(file, (size_t)length, error));
        else if (file->size <= LENGTH_BYTES || has_stamp(file->descriptor))
            return truncated(file, file->data_start, error);
    }
    if (json_is_object(file->header))
        return SCRAWL_OK;
    return has_stamp(file->descriptor) ? safetensors_damaged(file, error, "its header cannot be read")
                                       : foreign(file, kind, guess_format(&length), error);
}

/* Comes before the other checks, which a later version is free to change. */
static Status check_stamp(Safetensors *file, const FileKind *kind, Error *error) {
    file->metadata = json_object_get(file->header, "__metadata__");
    const char *format = safetensors_text(file, "format"),
               *version = safetensors_text(file, "format_version");
    if (!format || strncmp(format, FORMAT_PREFIX, strlen(FORMAT_PREFIX)) != 0)
        return foreign(file, kind, "another program's safetensors file, or an export", error);
    if (strcmp(format + strlen(FORMAT_PREFIX), kind->name) != 0) {
        char what[80];
        snprintf(what, sizeof what, "a %.60s file", format);
        return foreign(file, kind, printable(what).text, error);
    }
    if (!version || version[0] < '1' || version[strspn(version, "0123456789")] != '\0')
        return safetensors_damaged(file, error, "it has no format version");
    if (strtol(version, NULL, 10) > kind->version)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s has the newer format version %.20s, and this scrawl reads up to %d; upgrade scrawl",
                    printable(file->path).text, version, kind->version);
    return SCRAWL_OK;
}

/* False unless the entry is a vector or matrix of floats whose offsets fit its shape. */
static bool parse_entry(json_t *value, Entry *entry) {
    const char *type = json_string_value(json_object_get(value, "dtype"));
    json_t *shape = json_object_get(value, "shape");
    *entry = (Entry){0};
    bool shaped = json_unpack(shape, "[I!]", &entry->cols) == 0 ||
                  (json_unpack(shape, "[II!]", &entry->rows, &entry->cols) == 0 && entry->rows > 0);
    size_t count = size_multiply((size_t)MAX(entry->rows, 1), (size_t)entry->cols);
    return type && strcmp(type, "F32") == 0 && shaped && entry->cols > 0 &&
           json_unpack(json_object_get(value, "data_offsets"), "[II!]", &entry->begin, &entry->end) == 0 &&
           entry->begin >= 0 && entry->end > entry->begin &&
           (size_t)(entry->end - entry->begin) == size_multiply(count, sizeof(float));
}

/* The tensors together are exactly as large as the data, so a file cannot ask for more memory than
 * its own size. */
static Status check_tensors(const Safetensors *file, Error *error) {
    size_t total = 0, last_end = 0;
    const char *name;
    json_t *value;
    json_object_foreach(file->header, name, value) {
        if (value == file->metadata)
            continue;
        Entry entry;
        if (!parse_entry(value, &entry))
            return safetensors_damaged(file, error, "the type, shape or offsets of tensor %s are wrong",
                                       name);
        total = size_add(total, (size_t)(entry.end - entry.begin));
        last_end = MAX(last_end, (size_t)entry.end);
    }
    size_t needed = size_add(file->data_start, total);
    if (total != last_end)
        return safetensors_damaged(file, error, "its tensors overlap or leave gaps");
    if (file->size < needed)
        return truncated(file, needed, error);
    if (file->size > needed)
        return safetensors_damaged(file, error, "%zu bytes follow its last tensor", file->size - needed);
    return SCRAWL_OK;
}

static Status add_to_checksum(const Safetensors *file, size_t begin, size_t end, uLong *crc, Error *error) {
    Bytef piece[32768];
    for (size_t at = begin; at < end; at += sizeof piece) {
        size_t size = MIN(end - at, sizeof piece);
        TRY(read_at(file, at, piece, size, error));
        *crc = crc32_z(*crc, piece, size);
    }
    return SCRAWL_OK;
}

static Status check_checksum(const Safetensors *file, Error *error) {
    const char *stored = safetensors_text(file, "checksum");
    if (!stored || !file->checksum_start)
        return safetensors_damaged(file, error, "it has no checksum");
    uLong crc = 0;
    TRY(add_to_checksum(file, 0, file->checksum_start, &crc, error));
    TRY(add_to_checksum(file, file->checksum_start + CHECKSUM_DIGITS, file->size, &crc, error));
    char found[CHECKSUM_DIGITS + 1];
    snprintf(found, sizeof found, "%08lx", crc);
    if (strcmp(stored, found) != 0)
        return safetensors_damaged(file, error, "its checksum is %s and should be %.16s", found, stored);
    return SCRAWL_OK;
}

/* Adds `key` without HEX_SUFFIX to `texts`, with the bytes that `hex` spells. */
static Status decode_hex(const Safetensors *file, const char *key, const char *hex, json_t *texts,
                         Error *error) {
    size_t digits = strlen(hex);
    if (digits % 2 != 0 || strspn(hex, "0123456789abcdef") != digits)
        return safetensors_damaged(file, error, "%s is not hexadecimal", key);
    char *plain_key = strndup(key, strlen(key) - strlen(HEX_SUFFIX)), *text = calloc(digits / 2 + 1, 1);
    for (size_t i = 0; text && i < digits; i += 2)
        text[i / 2] = (char)strtol((char[]){hex[i], hex[i + 1], '\0'}, NULL, 16);
    int failed = json_object_set_new(texts, plain_key, json_string_nocheck(text)); /* either may be NULL */
    free(plain_key);
    free(text);
    return failed ? FAIL_NO_MEMORY(error, "a file's header") : SCRAWL_OK;
}

static Status decode_metadata(Safetensors *file, Error *error) {
    file->texts = json_object();
    const char *key;
    json_t *value;
    json_object_foreach(file->metadata, key, value) {
        const char *suffix = strrchr(key, '.');
        if (!json_is_string(value))
            return safetensors_damaged(file, error, "%s in its metadata is not a text", key);
        if (suffix && strcmp(suffix, HEX_SUFFIX) == 0)
            TRY(decode_hex(file, key, json_string_value(value), file->texts, error));
        else if (json_object_set(file->texts, key, value) != 0)
            return FAIL_NO_MEMORY(error, "a file's header");
    }
    file->metadata = file->texts;
    return SCRAWL_OK;
}

static Status check_file(Safetensors *file, const FileKind *kind, Error *error) {
    struct stat facts;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0) {
        int number = errno;
        return file_failure("read", printable(file->path).text, number, error);
    }
    if (!S_ISREG(facts.st_mode))
        return foreign(file, kind, "a folder, a pipe or a device", error);
    file->size = (size_t)facts.st_size;
    TRY(read_header(file, kind, error));
    TRY(check_stamp(file, kind, error));
    TRY(check_tensors(file, error));
    TRY(check_checksum(file, error));
    return decode_metadata(file, error);
}

Status safetensors_open(Place place, const FileKind *kind, Safetensors **file, Error *error) {
    *file = NULL;
    Safetensors *opened = calloc(1, sizeof *opened + strlen(place.path) + 1);
    if (!opened)
        return FAIL_NO_MEMORY(error, "a file's header");
    memcpy(opened->path, place.path, strlen(place.path) + 1);
    opened->descriptor = open_to_read(place);
    Status status = check_file(opened, kind, error);
    if (status == SCRAWL_OK)
        *file = opened;
    else
        safetensors_close(opened);
    return status;
}

void safetensors_close(Safetensors *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    json_decref(file->header);
    json_decref(file->texts);
    free(file);
}

const char *safetensors_path(const Safetensors *file) {
    return file->path;
}

const char *safetensors_text(const Safetensors *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

const char *safetensors_next_key(const Safetensors *file, const char *key) {
    json_t *metadata = file->metadata;
    return json_object_iter_key(key ? json_object_iter_next(metadata, json_object_iter_at(metadata, key))
                                    : json_object_iter(metadata));
}

size_t safetensors_tensor_count(const Safetensors *file) {
    return json_object_size(file->header) - 1;
}

Status safetensors_read(const Safetensors *file, const char *name, int rows, int cols, float *values,
                        Error *error) {
    Entry entry;
    if (!parse_entry(json_object_get(file->header, name), &entry))
        return safetensors_damaged(file, error, "it lacks the tensor %s", name);
    if (entry.rows != rows || entry.cols != cols)
        return safetensors_damaged(file, error, "tensor %s is %lld x %lld, and its settings call for %d x %d",
                                   name, (long long)entry.rows, (long long)entry.cols, rows, cols);
    if (!values)
        return SCRAWL_OK;
    return read_at(file, file->data_start + (size_t)entry.begin, values, (size_t)(entry.end - entry.begin),
                   error);
}
