/* A text while it is read. The vocabulary is not known until the end, and a pipe cannot be read twice,
 * so symbols get draft ids in order of appearance, and a tokenizer replaces them afterwards. Ids take
 * one byte until the 257th symbol appears. */
#ifndef TOKENS_DRAFT_H
#define TOKENS_DRAFT_H

#include "base/status.h"
#include "text/limits.h"
#include "tokens/tokens.h"

enum { SYMBOL_LIMIT = 0x110000 };

typedef struct {
    Tokens tokens;
    size_t capacity; /* in bytes */
    bool bytes;
    int symbol_count;
    uint32_t symbols[TEXT_MAX_VOCABULARY]; /* by draft id */
    uint16_t successors[SYMBOL_LIMIT];     /* by symbol: its draft id + 1, or 0 if it has none */
} Draft;

Status draft_create(bool bytes, Draft **draft, Error *error);
void draft_free(Draft *draft);

/* Refuses `count` more symbols if they cannot fit in memory. It takes none. */
Status draft_check_room(const Draft *draft, size_t count, Error *error);

Status draft_append(Draft *draft, const uint32_t *symbols, size_t count, Error *error);

static inline uint32_t draft_symbol(const Draft *draft, size_t index) {
    const void *ids = draft->tokens.ids;
    return draft->symbols[draft->tokens.id_bytes == 1 ? ((const uint8_t *)ids)[index]
                                                      : ((const uint16_t *)ids)[index]];
}

/* The index after the first newline in [from, end), or `end`. */
size_t draft_next_line(const Draft *draft, size_t from, size_t end);

/* The index after the last symbol in [from, end) that is no space, tab or line end, or `from`. */
size_t draft_visible_end(const Draft *draft, size_t from, size_t end);

/* Copies the ids [from, end) down to `to`, and returns the index after the copy. */
size_t draft_move(Draft *draft, size_t to, size_t from, size_t end);

/* The CRC-32 of the symbols from `first` on, spelled in UTF-8 or as bytes. */
uint32_t draft_checksum(const Draft *draft, size_t first);

/* How often each draft id occurs in `tokens`. free() the counts. */
Status draft_count(const Draft *draft, const Tokens *tokens, size_t **counts, Error *error);

/* Turns each draft id in `tokens` into new_ids[id], in place and `id_bytes` wide. */
Status draft_renumber(Tokens *tokens, const int32_t *new_ids, int id_bytes, Error *error);

#endif
