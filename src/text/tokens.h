/* A text as ids, each in as few bytes as its vocabulary allows. */
#ifndef TEXT_TOKENS_H
#define TEXT_TOKENS_H

#include <stddef.h>
#include <stdint.h>

/* Stands for a character outside the vocabulary. */
enum { TOKEN_UNKNOWN = -1 };

typedef struct {
    void *ids;
    size_t count;
    int id_bytes; /* 1, 2 or 4 */
} Tokens;

/* Widens `count` ids from `first` on. */
void tokens_read(const Tokens *tokens, size_t first, size_t count, int32_t *ids);

#endif
