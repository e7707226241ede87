#include "store/safetensors.h"

#include <string.h>
#include <utf8proc.h>
#include <zlib.h>

#include "base/sizes.h"

/* Takes over `value`, which is NULL if memory ran out. */
static void put(SafetensorsWriter *writer, json_t **object, const char *key, json_t *value) {
    if (!*object)
        *object = json_object();
    if (json_object_set_new(*object, key, value) != 0)
        writer->failed = true;
}

void safetensors_add_text(SafetensorsWriter *writer, const char *key, const char *text) {
    if (utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0) { /* it is UTF-8 */
        put(writer, &writer->metadata, key, json_string(text));
        return;
    }
    Buffer hex_key = {0}, hex = {0};
    buffer_printf(&hex_key, "%s" HEX_SUFFIX, key);
    for (const char *byte = text; *byte; byte++)
        buffer_printf(&hex, "%02x", (unsigned char)*byte);
    put(writer, &writer->metadata, buffer_text(&hex_key),
        hex_key.failed || hex.failed ? NULL : json_string(buffer_text(&hex)));
    buffer_free(&hex_key);
    buffer_free(&hex);
}

void safetensors_add_typed(SafetensorsWriter *writer, const char *name, const char *type, int rows, int cols,
                           const void *values) {
    FilePiece piece = {values, (size_t)MAX(rows, 1) * (size_t)cols * safetensors_type_size(type)};
    json_int_t begin = (json_int_t)writer->data_size, end = begin + (json_int_t)piece.size;
    put(writer, &writer->tensors, name,
        rows ? json_pack("{ss s[ii] s[II]}", "dtype", type, "shape", rows, cols, "data_offsets", begin, end)
             : json_pack("{ss s[i] s[II]}", "dtype", type, "shape", cols, "data_offsets", begin, end));
    buffer_append(&writer->pieces, &piece, sizeof piece);
    writer->data_size += piece.size;
}

/* The stamp comes first, so that even a file cut short shows whose it is. */
static json_t *new_metadata(const FileKind *kind) {
    return kind ? json_pack("{ss+ so ss}", "format", FORMAT_PREFIX, kind->name, "format_version",
                            json_sprintf("%d", kind->version), "checksum", "00000000")
                : json_object();
}

static int append_json(const char *text, size_t size, void *buffer) {
    buffer_append(buffer, text, size);
    return 0;
}

/* The length and the JSON, which spaces pad so that the tensors are aligned. */
static bool make_header(const SafetensorsWriter *writer, const FileKind *kind, Buffer *header) {
    uint64_t length = 0;
    buffer_append(header, &length, sizeof length);
    json_t *root = json_object(), *metadata = new_metadata(kind);
    bool made = json_object_set_new(root, "__metadata__", metadata) == 0 &&
                (!writer->metadata || json_object_update(metadata, writer->metadata) == 0) &&
                (!writer->tensors || json_object_update(root, writer->tensors) == 0) &&
                json_dump_callback(root, append_json, header, JSON_COMPACT) == 0;
    json_decref(root);
    buffer_append(header, "       ", size_round_up(header->size, sizeof length) - header->size);
    if (!made || header->failed)
        return false;
    length = header->size - sizeof length;
    memcpy(header->data, &length, sizeof length);
    return true;
}

static void fill_in_checksum(Buffer *header, const FilePiece *pieces, size_t count) {
    char *digits = strstr(header->data + sizeof(uint64_t), CHECKSUM_MARK) + strlen(CHECKSUM_MARK);
    size_t before = (size_t)(digits - header->data);
    uLong crc = crc32_z(0, (const Bytef *)header->data, before);
    crc = crc32_z(crc, (const Bytef *)digits + CHECKSUM_DIGITS, header->size - before - CHECKSUM_DIGITS);
    for (size_t i = 0; i < count; i++)
        crc = crc32_z(crc, pieces[i].bytes, pieces[i].size);
    char text[CHECKSUM_DIGITS + 1];
    snprintf(text, sizeof text, "%08lx", crc);
    memcpy(digits, text, CHECKSUM_DIGITS);
}

static Status write_file(SafetensorsWriter *writer, const FileKind *kind, Place place, Buffer *header,
                         Error *error) {
    if (writer->failed || writer->pieces.failed || !make_header(writer, kind, header))
        return FAIL_NO_MEMORY(error, "a file's header");
    if (header->size > SAFETENSORS_MAX_HEADER)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "the header of %s would pass the limit of %d bytes; use fewer layers or name a folder "
                    "in place of many texts",
                    place.path, SAFETENSORS_MAX_HEADER);
    if (kind)
        fill_in_checksum(header, (const void *)writer->pieces.data, writer->pieces.size / sizeof(FilePiece));
    return file_write_pieces(place, header, &writer->pieces, error);
}

Status safetensors_write(SafetensorsWriter *writer, const FileKind *kind, Place place, Error *error) {
    Buffer header = {0};
    Status status = write_file(writer, kind, place, &header, error);
    buffer_free(&header);
    json_decref(writer->metadata);
    json_decref(writer->tensors);
    buffer_free(&writer->pieces);
    *writer = (SafetensorsWriter){0};
    return status;
}
