/* A text as ids, each in as few bytes as its vocabulary allows. */
#ifndef TOKENS_TOKENS_H
#define TOKENS_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stands for a character outside the vocabulary. */
enum { TOKEN_UNKNOWN = -1 };

typedef struct {
    void *ids;
    size_t count;
    int id_bytes;     /* 1, 2 or 4 */
    bool has_unknown; /* an id with every bit set is TOKEN_UNKNOWN */
} Tokens;

/* The id_bytes for this many different ids. TOKEN_UNKNOWN counts as one, if it may occur. */
static inline int tokens_id_bytes(int id_count) {
    return id_count <= 1 << 8 ? 1 : id_count <= 1 << 16 ? 2 : 4;
}

/* Long texts are worked through in blocks of this many ids, on the stack. */
enum { TOKEN_BLOCK = 2048 };

/* Widens `count` ids from `first` on. */
void tokens_read(const Tokens *tokens, size_t first, size_t count, int32_t *ids);

/* Narrows `count` ids into places that exist already. */
void tokens_write(Tokens *tokens, size_t first, size_t count, const int32_t *ids);

/* The ids from `first` on, in the memory of `tokens`. Never free a slice. */
Tokens tokens_slice(const Tokens *tokens, size_t first, size_t count);

void tokens_free(Tokens *tokens);

#endif
