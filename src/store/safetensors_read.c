#include "store/safetensors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/sizes.h"

#define STAMP "\"format\":\"" FORMAT_PREFIX

/* A parsed JSON value takes up to a hundred times the bytes of its text, so they are limited too. */
enum { LENGTH_BYTES = 8, MAX_HEADER_VALUES = 1 << 20 };

size_t safetensors_type_size(const char *type) {
    static const struct {
        const char *name;
        size_t size;
    } types[] = {{"F32", 4}, {"F16", 2},  {"BF16", 2},    {"I32", 4},    {"U8", 1},
                 {"F64", 8}, {"I64", 8},  {"U32", 4},     {"I16", 2},    {"U16", 2},
                 {"I8", 1},  {"BOOL", 1}, {"F8_E4M3", 1}, {"F8_E5M2", 1}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i].name) == 0)
            return types[i].size;
    return 0;
}

Status safetensors_damaged(const Safetensors *file, Error *error, const char *format, ...) {
    char detail[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    return FAIL(error, SCRAWL_BAD_INPUT, "%s is damaged or was altered: %s; %s", file->name.text,
                printable(detail).text,
                file->foreign ? "copy or download it again" : "restore it from a copy, or train again");
}

static Status truncated(const Safetensors *file, size_t needed, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is truncated: it has %zu bytes and needs at least %zu; copy or download it again",
                file->name.text, file->size, needed);
}

static Status foreign(const Safetensors *file, const FileKind *kind, const char *what, Error *error) {
    if (!kind)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s holds no weights: it is %s; copy or download it again",
                    file->name.text, what);
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is not a scrawl %s file: it is %s; name a run's folder that `scrawl train` wrote, or the "
                "folder that holds a pretrained model's config.json",
                file->name.text, kind->name, what);
}

static Status read_at(const Safetensors *file, size_t offset, void *bytes, size_t size, Error *error) {
    if (fseeko(file->stream, (off_t)offset, SEEK_SET) == 0 && fread(bytes, 1, size, file->stream) == size)
        return SCRAWL_OK;
    return feof(file->stream) ? safetensors_damaged(file, error, "it shrank while it was read")
                              : file_failure("read", file->name.text, errno, error);
}

/* Without O_NONBLOCK, opening a pipe would wait for its writer. */
static FILE *open_to_read(Place place) {
    int descriptor = openat(place.folder, place.name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}

/* Searches the header's text, which need not be whole or well formed. Another program may have written it
 * again, in any order and with spaces. Quotes inside a JSON string are escaped, so none can pose as the
 * stamp. A file that opens as ours do counts even if it was cut short of the stamp. */
static bool has_stamp(FILE *stream) {
    static const char opening[] = "{\"__metadata__\":{" STAMP;
    uint64_t length;
    if (fseek(stream, 0, SEEK_SET) != 0 || fread(&length, sizeof length, 1, stream) != 1 ||
        getc(stream) != '{')
        return false;
    int end = (int)MIN(MAX(length, sizeof opening), SAFETENSORS_MAX_HEADER);
    bool as_ours = true;
    for (int at = 1, matched = 0, next; at < end && (next = getc(stream)) != EOF; at++) {
        as_ours = as_ours && next == opening[at];
        if (next == STAMP[matched])
            matched++;
        else if (!strchr(" \t\r\n", next))
            matched = next == STAMP[0];
        if (!STAMP[matched])
            return true;
    }
    return as_ours;
}

bool safetensors_is_of_kind(Place place, const char *name) {
    FILE *stream = open_to_read(place);
    bool fits = stream && has_stamp(stream);
    for (; fits && *name; name++)
        fits = getc(stream) == *name;
    if (stream)
        fclose(stream);
    return fits;
}

/* Leaves file->tensors NULL if the text is not JSON. */
static Status parse_header(Safetensors *file, size_t length, Error *error) {
    char *json = calloc(length + 1, 1);
    if (!json)
        return FAIL_NO_MEMORY(error, "a file's header");
    Status status = read_at(file, LENGTH_BYTES, json, length, error);
    size_t values = 0;
    for (size_t i = 0; status == SCRAWL_OK && i < length; i++)
        values += json[i] == ',' || json[i] == '[' || json[i] == '{';
    if (status == SCRAWL_OK && values <= MAX_HEADER_VALUES) {
        const char *mark = strstr(json, CHECKSUM_MARK);
        if (mark)
            file->checksum_start = LENGTH_BYTES + (size_t)(mark - json) + strlen(CHECKSUM_MARK);
        errno = 0; /* Jansson reports some failed allocations as errors of syntax */
        file->tensors = json_loadb(json, length, JSON_REJECT_DUPLICATES, NULL);
        if (!file->tensors && errno == ENOMEM)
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
        else if (file->size <= LENGTH_BYTES || !kind || has_stamp(file->stream))
            return truncated(file, file->data_start, error);
    }
    if (json_is_object(file->tensors))
        return SCRAWL_OK;
    if (has_stamp(file->stream))
        return safetensors_damaged(file, error, "its header cannot be read");
    const char *what = memcmp(&length, "GGUF", 4) == 0 ? "a GGUF file, which scrawl writes but does not read"
                       : memcmp(&length, "PK\3\4", 4) == 0    ? "a zip archive or a PyTorch checkpoint"
                       : memcmp(&length, LFS_OPENING, 8) == 0 ? LFS_POINTER
                                                              : "not in the safetensors format";
    return foreign(file, kind, what, error);
}

/* Comes before the other checks, which a later version is free to change. */
static Status check_stamp(const Safetensors *file, const FileKind *kind, Error *error) {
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
                    file->name.text, version, kind->version);
    return SCRAWL_OK;
}

/* False unless the tensor has a known type, and offsets that fit its shape. Ours are vectors or matrices. */
bool safetensors_find(const Safetensors *file, const char *name, StoredTensor *tensor) {
    json_t *entry = json_object_get(file->tensors, name), *shape = json_object_get(entry, "shape"), *axis;
    json_int_t begin, end;
    *tensor = (StoredTensor){.type = json_string_value(json_object_get(entry, "dtype"))};
    if (!tensor->type || json_unpack(json_object_get(entry, "data_offsets"), "[II!]", &begin, &end) != 0 ||
        !json_is_array(shape) || begin < 0 || end < begin || !safetensors_type_size(tensor->type))
        return false;
    size_t size = safetensors_type_size(tensor->type), i;
    json_array_foreach(shape, i, axis) {
        if (!json_is_integer(axis) || json_integer_value(axis) < 0)
            return false;
        size = size_multiply(size, (size_t)json_integer_value(axis));
    }
    if (size == 0 || (json_unpack(shape, "[I!]", &tensor->cols) != 0 &&
                      json_unpack(shape, "[II!]", &tensor->rows, &tensor->cols) != 0))
        tensor->rows = tensor->cols = -1;
    tensor->start = size_add(file->data_start, (size_t)begin);
    tensor->size = (size_t)(end - begin);
    return tensor->size == size && (file->foreign || tensor->cols > 0);
}

/* The tensors together are exactly as large as the data, so a file cannot ask for more memory than
 * its own size. */
static Status check_tensors(const Safetensors *file, Error *error) {
    size_t needed = file->data_start, last_end = file->data_start;
    const char *name;
    json_t *value;
    json_object_foreach(file->tensors, name, value) {
        StoredTensor tensor;
        if (!safetensors_find(file, name, &tensor))
            return safetensors_damaged(file, error, "the type, shape or offsets of tensor %s are wrong",
                                       name);
        needed = size_add(needed, tensor.size);
        last_end = MAX(last_end, size_add(tensor.start, tensor.size));
    }
    if (needed != last_end)
        return safetensors_damaged(file, error, "its tensors overlap or leave gaps");
    if (file->size < needed)
        return truncated(file, needed, error);
    if (file->size > needed)
        return safetensors_damaged(file, error, "%zu bytes follow its last tensor", file->size - needed);
    return SCRAWL_OK;
}

static Status check_checksum(const Safetensors *file, Error *error) {
    const char *stored = safetensors_text(file, "checksum");
    if (!stored || !file->checksum_start)
        return safetensors_damaged(file, error, "it has no checksum");
    uLong crc = 0;
    for (size_t at = 0; at < file->size; at += at == file->checksum_start ? CHECKSUM_DIGITS : 0) {
        Bytef piece[32768];
        size_t size = MIN((at < file->checksum_start ? file->checksum_start : file->size) - at, sizeof piece);
        TRY(read_at(file, at, piece, size, error));
        crc = crc32_z(crc, piece, size);
        at += size;
    }
    char found[CHECKSUM_DIGITS + 1];
    snprintf(found, sizeof found, "%08lx", crc);
    if (strcmp(stored, found) != 0)
        return safetensors_damaged(file, error, "its checksum is %s and should be %.16s", found, stored);
    return SCRAWL_OK;
}

/* Adds an entry to the metadata: with a key that ends in HEX_SUFFIX, as the bytes that it spells. */
static Status add_decoded(const Safetensors *file, const char *key, json_t *value, Error *error) {
    const char *suffix = strrchr(key, '.'), *hex = json_string_value(value);
    if (!hex)
        return safetensors_damaged(file, error, "%s in its metadata is not a text", key);
    if (!suffix || strcmp(suffix, HEX_SUFFIX) != 0)
        return json_object_set(file->metadata, key, value) ? FAIL_NO_MEMORY(error, "a file's header")
                                                           : SCRAWL_OK;
    size_t digits = strlen(hex);
    if (digits % 2 != 0 || strspn(hex, "0123456789abcdef") != digits)
        return safetensors_damaged(file, error, "%s is not hexadecimal", key);
    char *plain_key = strndup(key, (size_t)(suffix - key)), *text = calloc(digits / 2 + 1, 1);
    for (size_t i = 0; text && i < digits; i += 2)
        text[i / 2] = (char)strtol((char[]){hex[i], hex[i + 1], '\0'}, NULL, 16);
    int failed = json_object_set_new(file->metadata, plain_key, json_string_nocheck(text)); /* takes NULLs */
    free(plain_key);
    free(text);
    return failed ? FAIL_NO_MEMORY(error, "a file's header") : SCRAWL_OK;
}

static Status check_file(Safetensors *file, const FileKind *kind, Error *error) {
    struct stat facts;
    if (!file->stream || fstat(fileno(file->stream), &facts) != 0)
        return file_failure("read", file->name.text, errno, error);
    if (!S_ISREG(facts.st_mode))
        return foreign(file, kind, "a folder, a pipe or a device", error);
    file->size = (size_t)facts.st_size;
    TRY(read_header(file, kind, error));
    file->metadata = json_incref(json_object_get(file->tensors, "__metadata__"));
    json_object_del(file->tensors, "__metadata__");
    if (!kind)
        return check_tensors(file, error);
    TRY(check_stamp(file, kind, error));
    TRY(check_tensors(file, error));
    TRY(check_checksum(file, error));

    Status status = SCRAWL_OK;
    const char *key;
    json_t *stored = file->metadata, *value;
    file->metadata = json_object();
    json_object_foreach(stored, key, value) {
        status = status == SCRAWL_OK ? add_decoded(file, key, value, error) : status;
    }
    json_decref(stored);
    return status;
}

Status safetensors_open(Place place, const FileKind *kind, Safetensors **file, Error *error) {
    if (!(*file = calloc(1, sizeof **file)))
        return FAIL_NO_MEMORY(error, "a file's header");
    (*file)->name = printable(place.path);
    (*file)->stream = open_to_read(place);
    (*file)->foreign = !kind;
    Status status = check_file(*file, kind, error);
    if (status != SCRAWL_OK) {
        safetensors_close(*file);
        *file = NULL;
    }
    return status;
}

void safetensors_close(Safetensors *file) {
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    json_decref(file->tensors);
    json_decref(file->metadata);
    free(file);
}

Status safetensors_read_typed(const Safetensors *file, const char *name, const char *type, int rows, int cols,
                              void *values, Error *error) {
    StoredTensor entry;
    if (!safetensors_find(file, name, &entry) || strcmp(entry.type, type) != 0)
        return safetensors_damaged(file, error, "it lacks the tensor %s", name);
    if (entry.rows != rows || entry.cols != cols)
        return safetensors_damaged(file, error, "tensor %s is %lld x %lld, and its settings call for %d x %d",
                                   name, (long long)entry.rows, (long long)entry.cols, rows, cols);
    return values ? read_at(file, entry.start, values, entry.size, error) : SCRAWL_OK;
}
