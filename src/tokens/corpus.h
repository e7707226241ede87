/* Texts in memory: one to train on, or one to score. */
#ifndef TOKENS_CORPUS_H
#define TOKENS_CORPUS_H

#include "text/source.h"
#include "tokens/tokenizer.h"

typedef struct {
    TextOptions text;
    const char *validation_path; /* NULL or "": hold out ... */
    double validation_fraction;  /* ... this share, in [0, 1), as split.h describes */
    const Tokenizer *base;       /* NULL, or a tokenizer to grow from; its ids may change */
    int bpe_size;                /* without a base, if not 0: learn BPE of up to this many tokens */
} CorpusOptions;

typedef struct {
    Tokens training;                                   /* at least 2 ids */
    Tokens validation;                                 /* at least 2 ids, or none if none was asked for */
    size_t training_characters, validation_characters; /* a mark counts as one */
    size_t training_documents, validation_documents;   /* 0 for a running text */
    Tokenizer tokenizer;
    TextInput *inputs; /* one a source, in order; then the validation path, if there is one */
    int input_count;
    uint32_t checksum;              /* of all inputs together */
    bool skip_metrics, first_split; /* as it was read; see TextOptions */
} Corpus;

/* On failure the corpus is left zeroed, and freeing it is harmless. */
Status corpus_load(const TextSource *sources, int source_count, const CorpusOptions *options,
                   const Notes *notes, Corpus *corpus, Error *error);

void corpus_free(Corpus *corpus);

/* Reads a text to score, as a model's ids. Characters that the vocabulary lacks become
 * TOKEN_UNKNOWN; a note counts and shows them. The vocabulary decides options->bytes. Documents are shuffled
 * as for validation, and follow a first boundary. A line break stands in for a boundary that it lacks. */
Status text_load(const TextSource *sources, int source_count, const TextOptions *options,
                 const Tokenizer *tokenizer, const Notes *notes, Tokens *tokens, Error *error);

/* One document of a text. It lasts until the visitor returns. */
typedef struct {
    const char *text; /* UTF-8 or bytes, without marks, and followed by a NUL */
    size_t size;
    Tokens tokens; /* a boundary, the document and a boundary */
} Document;

typedef Status (*DocumentVisitor)(void *context, const Document *document, Error *error);

/* Reads a text as text_load does, but hands over each document, or each line if it has no documents, as soon
 * as it is read. Memory is needed for only one. Blank ones are passed over, and no boilerplate is dropped
 * from a file that is cut into several. A visitor's failure ends the reading. */
Status text_each(const TextSource *sources, int source_count, const TextOptions *options,
                 const Tokenizer *tokenizer, const Notes *notes, DocumentVisitor visit, void *context,
                 Error *error);

#endif
