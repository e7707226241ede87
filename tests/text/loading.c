#include "text/loading.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/buffer.h"

/* Stays reachable, so that leak checks see only what the product loses. */
static struct Kept {
    Loaded loaded;
    struct Kept *older;
} * kept;

static char *keep_text(Buffer *text) {
    char *copy = formatted("%s", buffer_text(text));
    buffer_free(text);
    return copy;
}

static void keep_note(void *notes, const char *message) {
    buffer_printf(notes, "%s\n", message);
}

char *spelled(const Tokenizer *tokenizer, const Tokens *tokens) {
    Buffer text = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        Spelling token = tokenizer_spell(tokenizer, token_at(tokens, i));
        bool boundary = token_at(tokens, i) == tokenizer_boundary(tokenizer);
        buffer_append(&text, boundary ? "|" : token.bytes, boundary ? 1 : token.size);
    }
    return keep_text(&text);
}

const Loaded *try_sources(const TextSource *sources, int count, CorpusOptions options) {
    struct Kept *newest = calloc(1, sizeof *newest);
    ck_assert_ptr_nonnull(newest);
    newest->older = kept;
    kept = newest;
    Loaded *loaded = &newest->loaded;
    Corpus *corpus = &loaded->corpus;
    Buffer notes = {0};
    loaded->status =
        corpus_load(sources, count, &options, &(Notes){keep_note, &notes}, corpus, &loaded->error);
    loaded->notes = keep_text(&notes);
    loaded->training = spelled(&corpus->tokenizer, &corpus->training);
    loaded->validation = spelled(&corpus->tokenizer, &corpus->validation);
    return loaded;
}

const Loaded *try_loading(const char *const *paths, CorpusOptions options) {
    int count = 0;
    while (paths[count])
        count++;
    TextSource *sources;
    Error error;
    assert_ok(sources_of_paths(paths, count, &sources, &error), error);
    const Loaded *loaded = try_sources(sources, count, options);
    free(sources);
    return loaded;
}

const Loaded *load(const char *const *paths, CorpusOptions options) {
    const Loaded *loaded = try_loading(paths, options);
    assert_ok(loaded->status, loaded->error);
    return loaded;
}

const char *refusal(const char *const *paths, CorpusOptions options, Status expected) {
    const Loaded *loaded = try_loading(paths, options);
    ck_assert_msg(loaded->status == expected, "status %d: %s", loaded->status, loaded->error.message);
    return loaded->error.message;
}

const char *read_back(const char *path, TextOptions options) {
    return load(PATHS(path), (CorpusOptions){.text = options})->training;
}

const char *temp_gzip(const char *name, const char *mode, const char *text, int repeats) {
    gzFile file = gzopen(temp_path(name), mode);
    ck_assert_ptr_nonnull(file);
    for (int i = 0; i < repeats; i++)
        gzputs(file, text);
    ck_assert_int_eq(gzclose(file), Z_OK);
    return temp_path(name);
}

char *repeated(const char *text, int times) {
    Buffer all = {0};
    for (int i = 0; i < times; i++)
        buffer_puts(&all, text);
    return keep_text(&all);
}

char *distinct_characters(int count) {
    Buffer all = {0};
    for (int i = 0; i < count; i++) {
        char bytes[SYMBOL_MAX_BYTES];
        buffer_append(&all, bytes, (size_t)symbol_spell(0xf0000 + (uint32_t)i, false, bytes));
    }
    return keep_text(&all);
}
