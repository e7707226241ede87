#include "tokens/reader.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "text/folder.h"
#include "text/normalize.h"
#include "text/sniff.h"
#include "tokens/boilerplate.h"
#include "tokens/lines.h"

enum { DOS_END_OF_FILE = 0x1a, NOTES_SHOWN = 20 };

typedef struct {
    iconv_t converter; /* writes uint32_t; NULL until it is open */
    Printable name;    /* as iconv spells it */
    bool wide;         /* an ASCII letter takes more than a byte, as in UTF-16 */
} Encoding;

/* The one that is being read. */
typedef struct {
    Source source;
    size_t first; /* where it starts in the draft */
    size_t size;  /* of the reader's bytes that are not yet decoded */
    bool ended;   /* no bytes come after them */
    Encoding encoding;
    const char *marked; /* the encoding that a byte-order mark chose, or NULL */
    Normalizer normalizer;
} File;

typedef struct Block {
    char bytes[READER_BLOCK];
    uint32_t points[READER_BLOCK], normal[NORMAL_ROOM(READER_BLOCK)];
} Block;

static Status open_encoding(Encoding *encoding, const char *name, Error *error) {
    /* Python's spellings, such as latin-1 and utf_16_le, are iconv's once their dashes are gone. */
    char bare[64] = {0};
    for (size_t from = 0, to = 0; name && name[from] && to + 1 < sizeof bare; from++)
        if (name[from] != '-' && name[from] != '_')
            bare[to++] = name[from];
    const char *given = name && *name && strcasecmp(bare, "utf8sig") != 0 ? name : "UTF-8";
    iconv_t converter = iconv_open("UTF-32LE", name = given);
    if ((intptr_t)converter == -1 && *bare)
        converter = iconv_open("UTF-32LE", name = bare);
    if ((intptr_t)converter == -1)
        return errno == ENOMEM ? FAIL_NO_MEMORY(error, "the encoding's tables")
                               : FAIL(error, SCRAWL_BAD_USAGE,
                                      "unknown encoding '%s'; `encoding` takes a name that `iconv -l` lists",
                                      printable(given).text);
    char letter = 'a', points[16], *in = &letter, *out = points;
    size_t left = 1, room = sizeof points;
    iconv(converter, &in, &left, &out, &room);
    iconv(converter, NULL, NULL, NULL, NULL);
    *encoding = (Encoding){converter, printable(name), .wide = left > 0};
    return SCRAWL_OK;
}

/* A folder of a thousand books should not fill the screen. */
static void note_if_few(void *context, const char *message) {
    Reader *reader = context;
    if (++reader->note_count <= NOTES_SHOWN)
        note(reader->notes, "%s", message);
}

#define FEW_NOTES (&(Notes){note_if_few, reader})

static Status refill(Reader *reader, File *file) {
    size_t room = READER_BLOCK - file->size, got = 0;
    TRY(source_read(&file->source, reader->block->bytes + file->size, room, &got, reader->error));
    file->size += got;
    file->ended = got < room;
    return SCRAWL_OK;
}

/* Leaves at most a part of a character. With no bytes, it tells the converter that the text has ended,
 * which releases a letter held back for a possible accent. */
static Status take_characters(Reader *reader, File *file) {
    int fault;
    do {
        char *in = reader->block->bytes, *out = (char *)reader->block->points;
        size_t room = sizeof reader->block->points;
        size_t result = iconv(file->encoding.converter, file->size ? &in : NULL, &file->size, &out, &room);
        fault = result == (size_t)-1 ? errno : 0;
        memmove(reader->block->bytes, in, file->size);
        size_t count = READER_BLOCK - room / sizeof *reader->block->points;
        count = normalize(&file->normalizer, reader->block->points, count, reader->block->normal);
        TRY(draft_append(reader->draft, reader->block->normal, count, reader->error));
    } while (fault == E2BIG);
    if (!fault || (fault == EINVAL && !file->ended && file->size < READER_BLOCK))
        return SCRAWL_OK;
    /* Only the user knows which remedy is the right one. */
    return FAIL(reader->error, SCRAWL_BAD_INPUT,
                "%s is not valid %s at line %" PRIu64 ", byte offset %" PRIu64
                " (0x%02X); %s only a few bytes are "
                "damaged, drop them with iconv -c -f %s -t UTF-8 FILE > CLEAN",
                file->source.name.text, file->encoding.name.text, file->normalizer.line_ends + 1,
                file->source.delivered - file->size, (uint8_t)reader->block->bytes[0],
                file->marked ? "its byte-order mark names that encoding, and overrules `encoding`; if"
                             : "if it is in another encoding, name that with `encoding=NAME`; if",
                file->encoding.name.text);
}

static Status take_bytes(Reader *reader, File *file) {
    size_t count = file->size;
    for (size_t i = 0; i < count; i++)
        reader->block->points[i] = (uint8_t)reader->block->bytes[i];
    file->size = 0;
    return draft_append(reader->draft, reader->block->points, count, reader->error);
}

static Status take_all(Reader *reader, File *file, Status (*take)(Reader *, File *)) {
    TRY(take(reader, file));
    /* The first block shows how many characters a byte gives, and so whether the whole file can fit. */
    const Source *source = &file->source;
    if (!file->ended && source->expected > source->delivered) {
        double density = (double)(reader->draft->tokens.count - file->first) / (double)source->delivered;
        double rest = density * (double)(source->expected - source->delivered);
        TRY(draft_check_room(reader->draft, (size_t)MIN(rest, (double)(SIZE_MAX / 2)), reader->error));
    }
    while (!file->ended) {
        TRY(refill(reader, file));
        TRY(take(reader, file));
    }
    return SCRAWL_OK;
}

/* `format` is what the file is known to be. Without one, `control` is its first NUL or control byte. */
static Status fail_as_binary(const Reader *reader, const char *name, const char *format,
                             const char *control) {
    if (format)
        return FAIL(
            reader->error, SCRAWL_BAD_INPUT,
            "%s is %s, not plain text; give a text file, which may mean unpacking or converting this one",
            name, format);
    int line = 1;
    for (const char *at = reader->block->bytes; at < control; at++)
        line += *at == '\n';
    return FAIL(
        reader->error, SCRAWL_BAD_INPUT,
        "%s has the NUL or control bytes of a binary file, from line %d, byte offset %td (0x%02X); if it is "
        "text, name its encoding with `encoding=NAME`; otherwise `tokenizer=byte` takes any bytes",
        name, line, control - reader->block->bytes, *control);
}

static Status read_characters(Reader *reader, File *file, bool in_folder) {
    const char *name = file->source.name.text;
    file->marked = sniff_byte_order_mark(reader->block->bytes, file->size);
    TRY(open_encoding(&file->encoding, file->marked ? file->marked : reader->options.encoding,
                      reader->error));
    const char *format = sniff_format(reader->block->bytes, file->size);
    const char *control = file->encoding.wide ? NULL : sniff_binary(reader->block->bytes, file->size);
    if ((format || control) && in_folder)
        note(FEW_NOTES, "skipped %s: it is %s", name, format ? format : "a binary file");
    if (format || control)
        return in_folder ? SCRAWL_OK : fail_as_binary(reader, name, format, control);

    TRY(take_all(reader, file, take_characters));
    TRY(take_characters(reader, file));
    size_t held = normalize_finish(&file->normalizer, reader->block->normal);
    if (held != 1 || reader->block->normal[0] != DOS_END_OF_FILE)
        TRY(draft_append(reader->draft, reader->block->normal, held, reader->error));
    if (file->normalizer.zeros)
        note(FEW_NOTES, "%s: dropped %" PRIu64 " NUL characters", name, file->normalizer.zeros);
    size_t dropped = reader->options.keep_boilerplate ? 0 : boilerplate_drop(reader->draft, file->first);
    if (dropped)
        note(
            FEW_NOTES,
            "%s: dropped the Project Gutenberg header and licence (%zu characters); `keep-boilerplate` keeps "
            "them",
            name, dropped);
    return SCRAWL_OK;
}

static Status read_file(Reader *reader, File *file, const TextSource *input, bool in_folder) {
    const TextOptions *options = &reader->options;
    const char *name = file->source.name.text;
    if (!input->bytes && strcmp(input->path, "-") == 0 && isatty(STDIN_FILENO))
        note(FEW_NOTES, "reading the text from the terminal; end it with Ctrl-D");
    TRY(source_open(&file->source, input, options->bytes, reader->error));
    TRY(refill(reader, file));
    if (in_folder && sniff_own_output(reader->block->bytes, file->size)) {
        note(FEW_NOTES, "skipped %s: scrawl wrote it", name);
        return SCRAWL_OK;
    }
    TRY(options->bytes ? take_all(reader, file, take_bytes) : read_characters(reader, file, in_folder));
    if (options->bytes && !options->keep_boilerplate && boilerplate_present(reader->draft, file->first))
        note(FEW_NOTES, "%s keeps its Project Gutenberg header and licence: `tokenizer=byte` changes nothing",
             name);
    if (options->lines)
        TRY(lines_tidy(reader->draft, file->first, reader->error));
    buffer_append(&reader->file_ends, &reader->draft->tokens.count, sizeof(size_t));
    return reader->file_ends.failed ? FAIL_NO_MEMORY(reader->error, "the list of files") : SCRAWL_OK;
}

static Status append_file(Reader *reader, const TextSource *input, bool in_folder) {
    File file = {.first = reader->draft->tokens.count};
    Status status = read_file(reader, &file, input, in_folder);
    source_close(&file.source);
    if (file.encoding.converter)
        iconv_close(file.encoding.converter);
    return status;
}

static Status append_from_folder(void *reader, const char *path) {
    return append_file(reader, &(TextSource){.path = path}, true);
}

/* An empty input is an error if it is the only one; among others it gets a note. */
static Status append_source(Reader *reader, const TextSource *source, bool alone) {
    const char *path = source->path, *validation = reader->validation_path;
    if (!alone && !source->bytes && validation && path_is_same(path, validation)) {
        note(FEW_NOTES, "skipped %s: it is the validation text", source_name(path).text);
        return SCRAWL_OK;
    }
    size_t first = reader->draft->tokens.count;
    bool folder = !source->bytes && strcmp(path, "-") != 0 && path_is_folder(path);
    Walk walk = {append_from_folder, reader, validation, reader->options.skip_metrics, .notes = FEW_NOTES};
    TRY(folder ? folder_walk(&walk, path, reader->error) : append_file(reader, source, false));
    if (reader->draft->tokens.count > first)
        return SCRAWL_OK;
    const char *fault = folder ? "is a folder with no text in it" : "is empty";
    if (alone)
        return FAIL(reader->error, SCRAWL_BAD_INPUT, "%s %s; give a file that holds some text",
                    source_name(path).text, fault);
    note(FEW_NOTES, "%s %s", source_name(path).text, fault);
    return SCRAWL_OK;
}

Status reader_append(Reader *reader, const TextSource *sources, int count, TextInput *inputs) {
    if (count < 1)
        return FAIL(reader->error, SCRAWL_BAD_USAGE,
                    "no text was given; name a file, a folder, or - for standard input");
    Draft *draft = reader->draft;
    reader->note_count = 0;
    for (int i = 0; i < count; i++) {
        size_t first = draft->tokens.count;
        TRY(append_source(reader, &sources[i], count == 1));
        if (inputs)
            inputs[i] = (TextInput){strdup(sources[i].path), draft->tokens.count - first,
                                    draft_checksum(draft, first)};
        if (inputs && !inputs[i].path)
            return FAIL_NO_MEMORY(reader->error, "the list of files");
    }
    if (reader->note_count > NOTES_SHOWN)
        note(reader->notes, "and %zu more notes about single files", reader->note_count - NOTES_SHOWN);
    return SCRAWL_OK;
}

Status reader_open(Reader *reader) {
    const TextOptions *options = &reader->options;
    if (options->bytes && options->encoding && *options->encoding)
        return FAIL(
            reader->error, SCRAWL_BAD_USAGE,
            "`tokenizer=byte` takes the bytes unchanged, so `encoding` cannot apply; drop one of them");
    Encoding encoding;
    TRY(open_encoding(&encoding, options->encoding, reader->error));
    iconv_close(encoding.converter);
    if (!(reader->block = malloc(sizeof *reader->block)))
        return FAIL_NO_MEMORY(reader->error, "reading the text");
    return draft_create(options->bytes, &reader->draft, reader->error);
}

void reader_close(Reader *reader) {
    if (reader->draft)
        tokens_free(&reader->draft->tokens);
    free(reader->draft);
    free(reader->block);
    buffer_free(&reader->file_ends);
}
