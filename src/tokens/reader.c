#include "tokens/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "text/encoding.h"
#include "text/normalize.h"
#include "text/sniff.h"
#include "tokens/boilerplate.h"
#include "tokens/lines.h"

enum { DOS_END_OF_FILE = 0x1a };

typedef struct {
    Draft *draft;
    size_t first; /* where this file starts in the draft */
    const TextOptions *options;
    const Notes *notes;
    Error *error;

    Source source;
    Encoding encoding;
    const char *marked_encoding; /* what a byte-order mark says, or NULL */
    Normalizer normalizer;
    uint64_t windows_marks; /* C1 controls that a conversion gave */

    size_t size; /* of the bytes not yet decoded */
    bool ended;  /* no bytes come after them */
    char bytes[SOURCE_BLOCK];
    uint32_t points[SOURCE_BLOCK], normal[NORMAL_ROOM(SOURCE_BLOCK)];
} Reader;

Status reader_check_options(const TextOptions *options, Error *error) {
    if (options->bytes && options->encoding && *options->encoding)
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "`tokenizer=byte` takes the bytes unchanged, so `encoding` cannot apply; drop one of them");
    Encoding encoding;
    TRY(encoding_open(&encoding, options->encoding, error));
    encoding_close(&encoding);
    return SCRAWL_OK;
}

static Status refill(Reader *reader) {
    size_t room = sizeof reader->bytes - reader->size, got = 0;
    TRY(source_read(&reader->source, reader->bytes + reader->size, room, &got, reader->error));
    reader->size += got;
    reader->ended = got < room;
    return SCRAWL_OK;
}

/* The fault is at the start of the undecoded bytes. */
static Status fail_to_decode(const Reader *reader) {
    const char *encoding = reader->marked_encoding     ? reader->marked_encoding
                           : reader->encoding.converts ? reader->options->encoding
                                                       : "UTF-8";
    const char *remedy = "the likely remedy is `encoding=latin1` (or cp1252, or whichever it was saved in)";
    if (reader->marked_encoding)
        remedy = "its byte-order mark names that encoding, so it is damaged or cut short there: repair it";
    else if (reader->encoding.converts)
        remedy = "try another `encoding`";
    else if (sniff_windows_punctuation(reader->bytes, 1))
        remedy = "the likely remedy is `encoding=cp1252` (Windows' form of `encoding=latin1`)";
    return FAIL(reader->error, SCRAWL_BAD_INPUT,
                "%s is not valid %s at line %" PRIu64 ", byte offset %" PRIu64
                " (0x%02X); %s, or train with `tokenizer=byte` to take any bytes",
                reader->source.name.text, printable(encoding).text, reader->normalizer.line_ends + 1,
                reader->source.delivered - reader->size, (uint8_t)reader->bytes[0], remedy);
}

static Status append_points(Reader *reader, size_t count) {
    if (reader->encoding.converts && !reader->marked_encoding)
        for (size_t i = 0; i < count; i++)
            reader->windows_marks += reader->points[i] - 0x80 < 0x20;
    size_t normal = normalize(&reader->normalizer, reader->points, count, reader->normal);
    return draft_append(reader->draft, reader->normal, normal, reader->error);
}

/* Leaves at most a part of a character. */
static Status take_characters(Reader *reader) {
    Decoded decoded;
    do {
        decoded =
            encoding_decode(&reader->encoding, reader->bytes, reader->size, reader->points, SOURCE_BLOCK);
        TRY(append_points(reader, decoded.written));
        reader->size -= decoded.taken;
        memmove(reader->bytes, reader->bytes + decoded.taken, reader->size);
    } while (reader->size && decoded.taken && !decoded.invalid);
    bool stuck = reader->size && (reader->ended || reader->size == sizeof reader->bytes);
    return decoded.invalid || stuck ? fail_to_decode(reader) : SCRAWL_OK;
}

static Status take_bytes(Reader *reader) {
    size_t count = reader->size;
    for (size_t i = 0; i < count; i++)
        reader->points[i] = (uint8_t)reader->bytes[i];
    reader->size = 0;
    return draft_append(reader->draft, reader->points, count, reader->error);
}

/* The first block shows how many characters a byte gives, and so whether the whole file can fit. */
static Status check_room(const Reader *reader) {
    const Source *source = &reader->source;
    if (reader->ended || source->expected <= source->delivered)
        return SCRAWL_OK;
    double density = (double)(reader->draft->tokens.count - reader->first) / (double)source->delivered;
    double rest = density * (double)(source->expected - source->delivered);
    return draft_check_room(reader->draft, (size_t)MIN(rest, (double)(SIZE_MAX / 2)), reader->error);
}

static Status take_all(Reader *reader, Status (*take)(Reader *)) {
    TRY(take(reader));
    TRY(check_room(reader));
    while (!reader->ended) {
        TRY(refill(reader));
        TRY(take(reader));
    }
    return SCRAWL_OK;
}

static Status finish_characters(Reader *reader) {
    Draft *draft = reader->draft;
    const char *name = reader->source.name.text;
    TRY(take_characters(reader)); /* no bytes are left, which tells the converter of the end */
    size_t held = normalize_finish(&reader->normalizer, reader->normal);
    if (held != 1 || reader->normal[0] != DOS_END_OF_FILE)
        TRY(draft_append(draft, reader->normal, held, reader->error));
    if (reader->normalizer.zeros)
        note(reader->notes, "%s: dropped %" PRIu64 " NUL characters", name, reader->normalizer.zeros);
    if (reader->windows_marks)
        note(reader->notes,
             "%s has %" PRIu64 " control characters when read as %s; if they are quotes and dashes, use "
             "`encoding=cp1252`",
             name, reader->windows_marks, printable(reader->options->encoding).text);
    size_t dropped = reader->options->keep_boilerplate ? 0 : boilerplate_drop(draft, reader->first);
    if (dropped)
        note(
            reader->notes,
            "%s: dropped the Project Gutenberg header and licence (%zu characters); `keep-boilerplate` keeps "
            "them",
            name, dropped);
    return SCRAWL_OK;
}

static Status read_characters(Reader *reader, bool in_folder) {
    const char *name = reader->source.name.text;
    reader->marked_encoding = sniff_byte_order_mark(reader->bytes, reader->size);
    const char *encoding = reader->marked_encoding ? reader->marked_encoding : reader->options->encoding;
    TRY(encoding_open(&reader->encoding, encoding, reader->error));

    ContentKind kind = sniff_kind(reader->bytes, reader->size, encoding_is_wide(&reader->encoding));
    if (kind.name && !in_folder)
        return FAIL(reader->error, SCRAWL_BAD_INPUT, "%s is %s, not plain text; %s", name, kind.name,
                    kind.remedy);
    if (kind.name) {
        note(reader->notes, "skipped %s: it is %s", name, kind.name);
        return SCRAWL_OK;
    }
    if (reader->encoding.converts && sniff_utf8(reader->bytes, reader->size))
        note(reader->notes, "%s looks like UTF-8 but is read as %s, which garbles accents; drop `encoding`",
             name, printable(encoding).text);
    TRY(take_all(reader, take_characters));
    return finish_characters(reader);
}

static Status read_bytes(Reader *reader) {
    TRY(take_all(reader, take_bytes));
    if (!reader->options->keep_boilerplate && boilerplate_present(reader->draft, reader->first))
        note(reader->notes,
             "%s keeps its Project Gutenberg header and licence: `tokenizer=byte` changes nothing",
             reader->source.name.text);
    return SCRAWL_OK;
}

static Status read_file(Reader *reader, const TextSource *input, bool in_folder) {
    if (!input->bytes && strcmp(input->path, "-") == 0 && isatty(STDIN_FILENO))
        note(reader->notes, "reading the text from the terminal; end it with Ctrl-D");
    TRY(source_open(&reader->source, input, reader->options->bytes, reader->error));
    TRY(refill(reader));
    if (in_folder && sniff_own_output(reader->bytes, reader->size)) {
        note(reader->notes, "skipped %s: scrawl wrote it", reader->source.name.text);
        return SCRAWL_OK;
    }
    TRY(reader->options->bytes ? read_bytes(reader) : read_characters(reader, in_folder));
    return reader->options->lines ? lines_tidy(reader->draft, reader->first, reader->error) : SCRAWL_OK;
}

Status reader_append(Draft *draft, const TextSource *input, bool in_folder, const TextOptions *options,
                     const Notes *notes, Error *error) {
    Reader *reader = malloc(sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY(error, "reading the text");
    memset(reader, 0,
           offsetof(Reader, bytes)); /* clearing the blocks too would slow a folder of small files */
    reader->draft = draft;
    reader->first = draft->tokens.count;
    reader->options = options;
    reader->notes = notes;
    reader->error = error;
    Status status = read_file(reader, input, in_folder);
    encoding_close(&reader->encoding);
    source_close(&reader->source);
    free(reader);
    return status;
}
