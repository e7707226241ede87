/* A text while it is read. The vocabulary is not known until the end, and a pipe cannot be read twice,
 * so symbols get draft ids in order of appearance, and a tokenizer replaces them afterwards. Ids take
 * one byte until the 257th symbol appears. */
#ifndef TOKENS_DRAFT_H
#define TOKENS_DRAFT_H

#include "base/status.h"
#include "base/symbol.h"
#include "text/limits.h"
#include "tokens/tokens.h"

typedef struct {
    Tokens tokens;
    size_t capacity; /* in bytes */
    bool bytes;
    int symbol_count;
    uint32_t symbols[TEXT_MAX_VOCABULARY]; /* by draft id */
    uint16_t successors[SYMBOL_LIMIT];     /* by symbol: its draft id + 1, or 0 if it has none */
    size_t counts[TEXT_MAX_VOCABULARY];    /* by draft id, from draft_count */
    int32_t new_ids[TEXT_MAX_VOCABULARY];  /* by draft id, for draft_renumber */
} Draft;

/* free() the draft, and free or keep its tokens. */
Status draft_create(bool bytes, Draft **draft, Error *error);

/* Refuses `count` more symbols if they cannot fit in memory. It takes none. */
Status draft_check_room(const Draft *draft, size_t count, Error *error);

Status draft_append(Draft *draft, const uint32_t *symbols, size_t count, Error *error);

static inline Status draft_append_symbol(Draft *draft, uint32_t symbol, Error *error) {
    return draft_append(draft, &symbol, 1, error);
}

/* Appends `size` bytes of UTF-8, normalised as a file is, but with accents composed only if `compose`. A
 * draft of bytes takes them unchanged. */
Status draft_append_text(Draft *draft, const char *text, size_t size, bool compose, Error *error);

static inline uint32_t draft_symbol(const Draft *draft, size_t index) {
    return draft->symbols[token_at(&draft->tokens, index)];
}

/* The draft id of a symbol, or TOKEN_UNKNOWN if none has been appended. */
static inline int32_t draft_id(const Draft *draft, uint32_t symbol) {
    return draft->successors[symbol] - 1;
}

/* The index after the first `symbol` in [from, end), or `end`. */
size_t draft_after(const Draft *draft, uint32_t symbol, size_t from, size_t end);

static inline size_t draft_next_line(const Draft *draft, size_t from, size_t end) {
    return draft_after(draft, '\n', from, end);
}

/* The index after the last symbol in [from, end) that is no space, tab or line end, or `from`. */
size_t draft_visible_end(const Draft *draft, size_t from, size_t end);

/* Copies the ids [from, end) to `to`, and returns the index after the copy. */
size_t draft_move(Draft *draft, size_t to, size_t from, size_t end);

/* The CRC-32 of the symbols from `first` on, spelled in UTF-8 or as bytes. */
uint32_t draft_checksum(const Draft *draft, size_t first);

/* Counts how often each draft id occurs in `tokens`. */
void draft_count(Draft *draft, const Tokens *tokens);

/* Turns each draft id in `tokens` into its new id, in place and 1 or 2 bytes wide. */
Status draft_renumber(const Draft *draft, Tokens *tokens, int id_bytes, Error *error);

#endif
