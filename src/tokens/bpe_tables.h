/* The inside of a BPE tokenizer, for the files that read, use and learn one. */
#ifndef TOKENS_BPE_TABLES_H
#define TOKENS_BPE_TABLES_H

#include <stdatomic.h>

#include "tokens/bpe.h"
#include "tokens/bpe_words.h"

typedef struct {
    BpeRole role;
    int32_t name;        /* its number in `names` */
    uint32_t start, end; /* of its bytes in `spellings` */
} BpeToken;

typedef struct Bpe {
    atomic_int sharers; /* besides the first owner */
    Buffer json;

    BpeToken *tokens; /* by id; a model's table may have more rows than this */
    int32_t count;
    Buffer spellings;
    Keys names;            /* as the file writes them */
    int32_t *ids;          /* by number in `names` */
    int32_t byte_ids[256]; /* TOKEN_UNKNOWN for a byte that the vocabulary lacks */
    int32_t boundary, start;

    BpeMerge *merges; /* by rank */
    size_t merge_count;
    Keys pairs;
    int32_t *ranks; /* by number in `pairs` */

    Splitter splitter;
    bool composes;
    bool whole_words; /* a word that is a token is taken as it is, without merging */
} Bpe;

/* The id of a name, or TOKEN_UNKNOWN. */
static inline int32_t bpe_named(const Bpe *bpe, const char *name, size_t size) {
    int32_t number = keys_find(&bpe->names, name, size);
    return number == KEY_ABSENT ? TOKEN_UNKNOWN : bpe->ids[number];
}

/* Appends the name that a token of these bytes has. */
void bpe_name_bytes(const char *bytes, size_t size, Buffer *name);

/* Gives up one owner's share. NULL is allowed. */
void bpe_release(Bpe *bpe);

/* Two functions of BPE_TOKENS. */
Status bpe_learn(Tokenizer *tokenizer, Draft *draft, const Tokens *tokens, Error *error);
Status bpe_encode(const Tokenizer *tokenizer, Draft *draft, Tokens *tokens, Error *error);

#endif
