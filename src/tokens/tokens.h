/* A text as ids, each in as few bytes as its vocabulary allows. */
#ifndef TOKENS_TOKENS_H
#define TOKENS_TOKENS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    TOKEN_UNKNOWN = -1, /* stands for a character outside the vocabulary */
    TOKEN_ABSENT = -2   /* stands for a target that is not scored, and costs nothing */
};

typedef struct {
    void *ids;
    size_t count;
    int id_bytes;     /* 1, 2 or 4 */
    bool has_unknown; /* an id with every bit set is TOKEN_UNKNOWN */
    bool documents;   /* the whole text opens with `boundary`, and each of its documents ends with it */
    int32_t boundary;
    bool *unscored; /* NULL, or for each id whether it is only read and never predicted, as a prompt's is */
} Tokens;

/* The id_bytes for this many different ids. TOKEN_UNKNOWN counts as one, if it may occur. */
static inline int tokens_id_bytes(int id_count) {
    return id_count <= 1 << 8 ? 1 : id_count <= 1 << 16 ? 2 : 4;
}

/* Long texts are worked through in blocks of this many ids, on the stack. */
enum { TOKEN_BLOCK = 2048 };

static inline int32_t token_at(const Tokens *tokens, size_t index) {
    if (tokens->id_bytes == 4)
        return ((const int32_t *)tokens->ids)[index];
    int32_t id = tokens->id_bytes == 1 ? ((uint8_t *)tokens->ids)[index] : ((uint16_t *)tokens->ids)[index];
    return tokens->has_unknown && id == (1 << 8 * tokens->id_bytes) - 1 ? TOKEN_UNKNOWN : id;
}

static inline void token_set(const Tokens *tokens, size_t index, int32_t id) {
    if (tokens->id_bytes == 1)
        ((uint8_t *)tokens->ids)[index] = (uint8_t)id;
    else if (tokens->id_bytes == 2)
        ((uint16_t *)tokens->ids)[index] = (uint16_t)id;
    else
        ((int32_t *)tokens->ids)[index] = id;
}

/* Widens `count` ids from `first` on. */
static inline void tokens_read(const Tokens *tokens, size_t first, size_t count, int32_t *ids) {
    for (size_t i = 0; i < count; i++)
        ids[i] = token_at(tokens, first + i);
}

/* The same for ids that are to be predicted: those that are unscored become TOKEN_ABSENT. */
static inline void tokens_read_targets(const Tokens *tokens, size_t first, size_t count, int32_t *ids) {
    for (size_t i = 0; i < count; i++)
        ids[i] = tokens->unscored && tokens->unscored[first + i] ? TOKEN_ABSENT : token_at(tokens, first + i);
}

/* The ids from `first` on, in the memory of `tokens`. Never free a slice. */
static inline Tokens tokens_slice(const Tokens *tokens, size_t first, size_t count) {
    Tokens slice = *tokens;
    slice.ids = first ? (char *)tokens->ids + first * (size_t)tokens->id_bytes : tokens->ids;
    slice.unscored = tokens->unscored ? tokens->unscored + first : NULL;
    slice.count = count;
    return slice;
}

static inline void tokens_free(Tokens *tokens) {
    free(tokens->ids);
    free(tokens->unscored);
    *tokens = (Tokens){0};
}

#endif
