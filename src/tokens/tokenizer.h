/* Text to ids and back. The corpus, the sampler and the scorer know a tokenizer by this interface alone.
 * A token is any run of bytes, and an id any int32_t below the tokenizer's size. */
#ifndef TOKENS_TOKENIZER_H
#define TOKENS_TOKENIZER_H

#include "base/symbol.h"
#include "tokens/draft.h"

enum { TOKEN_MAX_BYTES = 16 };

typedef struct Tokenizer Tokenizer;

/* A text reaches a tokenizer as `tokens` that hold the ids of a draft, one for each symbol. */
typedef struct {
    bool bytes; /* its symbols are raw bytes, and not normalised characters */

    /* Grows the vocabulary to cover a text, if it can grow. Ids may change. */
    Status (*learn)(Tokenizer *tokenizer, Draft *draft, const Tokens *tokens, Error *error);

    /* Replaces the text by its own ids, with TOKEN_UNKNOWN for what it lacks. The caller frees `tokens`,
     * even after a failure. */
    Status (*encode)(const Tokenizer *tokenizer, Draft *draft, Tokens *tokens, Error *error);

    /* These three are described below. */
    int (*decode)(const Tokenizer *tokenizer, int32_t id, char text[TOKEN_MAX_BYTES]);
    int32_t (*find)(const Tokenizer *tokenizer, uint32_t symbol);
    int32_t (*line_end)(const Tokenizer *tokenizer);
} TokenizerKind;

struct Tokenizer {
    uint32_t *symbols; /* one number for each id, to which the kind gives a meaning */
    int size;
    const TokenizerKind *kind;
};

/* One token for each code point, and one for each byte. Their `symbols` are those, in rising order. */
extern const TokenizerKind CHARACTER_TOKENS, BYTE_TOKENS;

static inline const TokenizerKind *tokenizer_kind(bool bytes) {
    return bytes ? &BYTE_TOKENS : &CHARACTER_TOKENS;
}

static inline bool tokenizer_is_bytes(const Tokenizer *tokenizer) {
    return tokenizer->kind->bytes;
}

/* The ids of a UTF-8 string, normalised like a file. What the vocabulary lacks is an error that names it,
 * and calls the string `what`: "the prompt". free() the ids, even if there are none. */
Status tokenizer_encode(const Tokenizer *tokenizer, const char *text, const char *what, int32_t **ids,
                        size_t *count, Error *error);

/* The tokens of `size` bytes as they stand, with a line's end after them if `ended`. What the vocabulary
 * lacks becomes TOKEN_UNKNOWN. Free the tokens even after a failure. */
Status tokenizer_encode_verbatim(const Tokenizer *tokenizer, const char *text, size_t size, bool ended,
                                 Tokens *tokens, Error *error);

/* Writes an id's bytes, with no NUL after them, and returns how many. */
static inline int tokenizer_decode(const Tokenizer *tokenizer, int32_t id, char text[TOKEN_MAX_BYTES]) {
    return tokenizer->kind->decode(tokenizer, id, text);
}

/* The token that is this symbol alone, or TOKEN_UNKNOWN if the vocabulary lacks the symbol. */
static inline int32_t tokenizer_find(const Tokenizer *tokenizer, uint32_t symbol) {
    return tokenizer->kind->find(tokenizer, symbol);
}

/* The special token that ends a line, and so opens and closes an example of a list; or TOKEN_UNKNOWN. */
static inline int32_t tokenizer_line_end(const Tokenizer *tokenizer) {
    return tokenizer->kind->line_end(tokenizer);
}

Status tokenizer_copy(const Tokenizer *source, Tokenizer *copy, Error *error);
void tokenizer_free(Tokenizer *tokenizer);

#endif
