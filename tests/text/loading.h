/* What the tests of src/text share. Results last as long as the test. */
#ifndef TESTS_TEXT_LOADING_H
#define TESTS_TEXT_LOADING_H

#include "support/expect.h"
#include "support/files.h"
#include "tokens/corpus.h"

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TEMP_LITERAL(name, literal) temp_bytes(name, literal, sizeof(literal) - 1)

typedef struct {
    Status status;
    Error error;
    char *training, *validation, *notes;
    Corpus corpus;
} Loaded;

/* The text of some tokens, with | for each boundary token. */
char *spelled(const Tokenizer *tokenizer, const Tokens *tokens);

/* corpus_load, with both texts spelled out again. */
const Loaded *try_sources(const TextSource *sources, int count, CorpusOptions options);
const Loaded *try_loading(const char *const *paths, CorpusOptions options);

/* These fail the test if the outcome is the other one. */
const Loaded *load(const char *const *paths, CorpusOptions options);
const char *refusal(const char *const *paths, CorpusOptions options, Status expected);

/* The whole of one file, as the reader gives it. */
const char *read_back(const char *path, TextOptions options);

/* A gzip file in the test's folder. With mode "ab", one more member of it. */
const char *temp_gzip(const char *name, const char *mode, const char *text, int repeats);

char *repeated(const char *text, int times);

/* `count` different characters that normalisation leaves alone. */
char *distinct_characters(int count);

#endif
