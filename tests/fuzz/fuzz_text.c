/* A text is refused, or gives a sorted vocabulary and ids within it. The input's first byte picks the
 * options, and the rest is the file. */
#include <zlib.h>

#include "fuzz/input.h"
#include "tokens/corpus.h"

enum { LINES = 1, BYTES = 2, KEEP_BOILERPLATE = 4, NO_VALIDATION = 8, COMPRESS = 16, ENCODING_SHIFT = 5 };

static const char *const ENCODINGS[8] = {NULL,       NULL,     NULL,        "latin1",
                                         "UTF-16LE", "UTF-32", "SHIFT_JIS", "UTF-7"};

/* What a document is, where the first byte names no encoding and no list. */
static const TextOptions CUTS[8] = {
    [1] = {.field = "text"}, [2] = {.separator = "\\n%\\n"}, [3] = {.documents = true}};

/* No mutation keeps the checksum of a .gz right, so the text behind it is reached this way. */
static const char *compressed_file(const uint8_t *data, size_t size) {
    const char *path = input_file("", 0);
    gzFile file = gzopen(path, "wb1");
    REQUIRE(file && gzwrite(file, data, (unsigned)size) == (int)size && gzclose(file) == Z_OK);
    return path;
}

static void check_ids(const Tokens *tokens, const Tokenizer *tokenizer) {
    for (size_t i = 0; i < tokens->count && i < 100000; i++) {
        int32_t id;
        tokens_read(tokens, i, 1, &id);
        REQUIRE(id >= 0 && id < tokenizer->size);
    }
}

static void ignore_note(void *context, const char *message) {
    REQUIRE(!context && message[0]);
}

static Status count_document(void *count, const Document *document, Error *error) {
    (void)error;
    REQUIRE(document->tokens.count >= 3);
    ++*(size_t *)count;
    return SCRAWL_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    unsigned choices = data[0];
    const char *path =
        (choices & COMPRESS ? compressed_file(data + 1, size - 1) : input_file(data + 1, size - 1));
    const TextOptions *cut = &CUTS[choices & LINES ? 0 : choices >> ENCODING_SHIFT];
    CorpusOptions options = {
        .text = {.encoding = choices & BYTES ? NULL : ENCODINGS[choices >> ENCODING_SHIFT],
                 .bytes = choices & BYTES,
                 .keep_boilerplate = choices & KEEP_BOILERPLATE,
                 .lines = choices & LINES,
                 .documents = cut->documents,
                 .separator = cut->separator,
                 .field = cut->field},
        .validation_fraction = choices & NO_VALIDATION ? 0 : 0.1};
    Notes notes = {.write = ignore_note};
    Corpus corpus;
    Error error = {0};
    if (!succeeded(corpus_load(&(TextSource){.path = path}, 1, &options, &notes, &corpus, &error), &error))
        return 0;
    for (int id = 1; id < corpus.tokenizer.size; id++)
        REQUIRE(corpus.tokenizer.symbols[id - 1] < corpus.tokenizer.symbols[id]);
    check_ids(&corpus.training, &corpus.tokenizer);
    check_ids(&corpus.validation, &corpus.tokenizer);

    /* Read again to be scored, the same file holds no character that is unknown. */
    Tokens again;
    REQUIRE(text_load(&(TextSource){.path = path}, 1, &options.text, &corpus.tokenizer, &notes, &again,
                      NULL) == SCRAWL_OK);
    check_ids(&again, &corpus.tokenizer);
    tokens_free(&again);

    /* Streamed, it has as many documents. Only boilerplate is then treated in another way. */
    size_t count = 0;
    if (corpus.training.documents && options.text.keep_boilerplate)
        REQUIRE(text_each(&(TextSource){.path = path}, 1, &options.text, &corpus.tokenizer, &notes,
                          count_document, &count, NULL) == SCRAWL_OK &&
                count == corpus.training_documents + corpus.validation_documents);
    corpus_free(&corpus);
    return 0;
}
