/* Text to ids and back. Models, the sampler and the scorer know a tokenizer by this interface alone. */
#ifndef TOKENS_TOKENIZER_H
#define TOKENS_TOKENIZER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"
#include "base/symbol.h"
#include "tokens/tokens.h"

enum { TOKEN_MAX_BYTES = 16 };

typedef struct Tokenizer Tokenizer;

/* The functions are those below. */
typedef struct {
    Status (*encode)(const Tokenizer *tokenizer, const char *text, const char *what, int32_t **ids,
                     size_t *count, Error *error);
    int (*decode)(const Tokenizer *tokenizer, int32_t id, char text[TOKEN_MAX_BYTES]);
    int32_t (*line_end)(const Tokenizer *tokenizer);
} TokenizerKind;

struct Tokenizer {
    uint32_t *symbols; /* by id, rising; the kind gives them their meaning */
    int size;
    const TokenizerKind *kind;
};

/* One token for each code point, and one for each byte. */
extern const TokenizerKind CHARACTER_TOKENS, BYTE_TOKENS;

/* The ids of a UTF-8 string, normalised like a file. What the vocabulary lacks is an error that names it,
 * and calls the string `what`: "the prompt". free() the ids, even if there are none. */
static inline Status tokenizer_encode(const Tokenizer *tokenizer, const char *text, const char *what,
                                      int32_t **ids, size_t *count, Error *error) {
    return tokenizer->kind->encode(tokenizer, text, what, ids, count, error);
}

/* Writes an id's bytes, with no NUL after them, and returns how many. */
static inline int tokenizer_decode(const Tokenizer *tokenizer, int32_t id, char text[TOKEN_MAX_BYTES]) {
    return tokenizer->kind->decode(tokenizer, id, text);
}

/* The special token that ends a line, and so opens and closes an example of a list; or TOKEN_UNKNOWN. */
static inline int32_t tokenizer_line_end(const Tokenizer *tokenizer) {
    return tokenizer->kind->line_end(tokenizer);
}

static inline bool tokenizer_is_bytes(const Tokenizer *tokenizer) {
    return tokenizer->kind == &BYTE_TOKENS;
}

static inline const TokenizerKind *tokenizer_kind(bool bytes) {
    return bytes ? &BYTE_TOKENS : &CHARACTER_TOKENS;
}

Status tokenizer_copy(const Tokenizer *source, Tokenizer *copy, Error *error);
void tokenizer_free(Tokenizer *tokenizer);

/* The id of a symbol, or TOKEN_UNKNOWN. */
int32_t tokenizer_find(const Tokenizer *tokenizer, uint32_t symbol);

#endif
