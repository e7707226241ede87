#include "tokens/reader.h"

#include <errno.h>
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
    bool marked; /* a byte-order mark chose the encoding */
    Normalizer normalizer;

    size_t size; /* of the bytes not yet decoded */
    bool ended;  /* no bytes come after them */
    char bytes[READER_BLOCK];
    uint32_t points[READER_BLOCK], normal[NORMAL_ROOM(READER_BLOCK)];
} Reader;

Status reader_check_options(const TextOptions *options, Error *error) {
    if (options->bytes && options->encoding && *options->encoding)
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "`tokenizer=byte` takes the bytes unchanged, so `encoding` cannot apply; drop one of them");
    Encoding encoding;
    TRY(encoding_open(&encoding, options->encoding, error));
    iconv_close(encoding.converter);
    return SCRAWL_OK;
}

static Status refill(Reader *reader) {
    size_t room = sizeof reader->bytes - reader->size, got = 0;
    TRY(source_read(&reader->source, reader->bytes + reader->size, room, &got, reader->error));
    reader->size += got;
    reader->ended = got < room;
    return SCRAWL_OK;
}

/* The fault is at the start of the undecoded bytes. Only the user knows which remedy is the right one. */
static Status fail_to_decode(const Reader *reader) {
    return FAIL(
        reader->error, SCRAWL_BAD_INPUT,
        "%s is not valid %s at line %" PRIu64 ", byte offset %" PRIu64 " (0x%02X); %s only a few bytes are "
        "damaged, drop them with iconv -c -f %s -t UTF-8 FILE > CLEAN",
        reader->source.name.text, printable(reader->encoding.name).text, reader->normalizer.line_ends + 1,
        reader->source.delivered - reader->size, (uint8_t)reader->bytes[0],
        reader->marked ? "its byte-order mark names that encoding, and overrules `encoding`; if"
                       : "if it is in another encoding, name that with `encoding=NAME`; if",
        printable(reader->encoding.name).text);
}

/* Leaves at most a part of a character. With no bytes, it tells the converter that the text has ended,
 * which releases a letter held back for a possible accent. */
static Status take_characters(Reader *reader) {
    int fault;
    do {
        char *in = reader->bytes, *out = (char *)reader->points;
        size_t room = sizeof reader->points;
        size_t result =
            iconv(reader->encoding.converter, reader->size ? &in : NULL, &reader->size, &out, &room);
        fault = result == (size_t)-1 ? errno : 0;
        memmove(reader->bytes, in, reader->size);
        size_t count = READER_BLOCK - room / sizeof *reader->points;
        count = normalize(&reader->normalizer, reader->points, count, reader->normal);
        TRY(draft_append(reader->draft, reader->normal, count, reader->error));
    } while (fault == E2BIG);
    bool goes_on = fault == EINVAL && !reader->ended && reader->size < sizeof reader->bytes;
    return !fault || goes_on ? SCRAWL_OK : fail_to_decode(reader);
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
    TRY(take_characters(reader));
    size_t held = normalize_finish(&reader->normalizer, reader->normal);
    if (held != 1 || reader->normal[0] != DOS_END_OF_FILE)
        TRY(draft_append(draft, reader->normal, held, reader->error));
    if (reader->normalizer.zeros)
        note(reader->notes, "%s: dropped %" PRIu64 " NUL characters", name, reader->normalizer.zeros);
    size_t dropped = reader->options->keep_boilerplate ? 0 : boilerplate_drop(draft, reader->first);
    if (dropped)
        note(
            reader->notes,
            "%s: dropped the Project Gutenberg header and licence (%zu characters); `keep-boilerplate` keeps "
            "them",
            name, dropped);
    return SCRAWL_OK;
}

/* `format` is what the file is known to be. Without one, `control` is its first NUL or control byte. */
static Status fail_as_binary(const Reader *reader, const char *format, const char *control) {
    if (format)
        return FAIL(
            reader->error, SCRAWL_BAD_INPUT,
            "%s is %s, not plain text; give a text file, which may mean unpacking or converting this one",
            reader->source.name.text, format);
    int line = 1;
    for (const char *at = reader->bytes; at < control; at++)
        line += *at == '\n';
    return FAIL(
        reader->error, SCRAWL_BAD_INPUT,
        "%s has the NUL or control bytes of a binary file, from line %d, byte offset %td (0x%02X); if it is "
        "text, name its encoding with `encoding=NAME`; otherwise `tokenizer=byte` takes any bytes",
        reader->source.name.text, line, control - reader->bytes, *control);
}

static Status decode_file(Reader *reader, bool in_folder) {
    const char *format = sniff_format(reader->bytes, reader->size);
    const char *control = reader->encoding.wide ? NULL : sniff_binary(reader->bytes, reader->size);
    if (!format && !control) {
        TRY(take_all(reader, take_characters));
        return finish_characters(reader);
    }
    if (!in_folder)
        return fail_as_binary(reader, format, control);
    note(reader->notes, "skipped %s: it is %s", reader->source.name.text, format ? format : "a binary file");
    return SCRAWL_OK;
}

static Status read_characters(Reader *reader, bool in_folder) {
    const char *marked = sniff_byte_order_mark(reader->bytes, reader->size);
    reader->marked = marked != NULL;
    TRY(encoding_open(&reader->encoding, marked ? marked : reader->options->encoding, reader->error));
    Status status = decode_file(reader, in_folder);
    iconv_close(reader->encoding.converter);
    return status;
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
    source_close(&reader->source);
    free(reader);
    return status;
}
