#include "tokens/draft.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "base/symbol.h"

enum { SURELY_FITS = 16 << 20 };

Status draft_create(bool bytes, Draft **draft, Error *error) {
    *draft = calloc(1, sizeof **draft); /* the system backs only the pages that a script touches */
    if (!*draft)
        return FAIL_NO_MEMORY(error, "the text");
    (*draft)->bytes = bytes;
    (*draft)->tokens.id_bytes = 1;
    return SCRAWL_OK;
}

void draft_free(Draft *draft) {
    if (draft)
        tokens_free(&draft->tokens);
    free(draft);
}

static Status check_bytes(size_t bytes, Error *error) {
    return bytes <= SURELY_FITS ? SCRAWL_OK : memory_check(bytes, "the text", "use a part of it", error);
}

Status draft_check_room(const Draft *draft, size_t count, Error *error) {
    return check_bytes(size_multiply(size_add(draft->tokens.count, count), (size_t)draft->tokens.id_bytes),
                       error);
}

static Status resize(Tokens *tokens, size_t bytes, Error *error) {
    TRY(check_bytes(bytes, error));
    void *ids = realloc(tokens->ids, MAX(bytes, 1));
    if (!ids)
        return FAIL_NO_MEMORY(error, "the text");
    tokens->ids = ids;
    return SCRAWL_OK;
}

/* Rewrites each id as new_ids[id] (NULL keeps it) in `id_bytes`, where there is room for either width.
 * Widening runs backward and narrowing forward, so no id is overwritten before it is read. */
static void rewrite(Tokens *tokens, const int32_t *new_ids, int id_bytes) {
    Tokens old = *tokens;
    tokens->id_bytes = id_bytes;
    for (size_t done = 0; done < old.count; done += TOKEN_BLOCK) {
        int32_t ids[TOKEN_BLOCK];
        size_t count = MIN(TOKEN_BLOCK, old.count - done);
        size_t first = id_bytes > old.id_bytes ? old.count - done - count : done;
        tokens_read(&old, first, count, ids);
        for (size_t i = 0; new_ids && i < count; i++)
            ids[i] = new_ids[ids[i]];
        tokens_write(tokens, first, count, ids);
    }
}

static Status add_symbol(Draft *draft, uint32_t symbol, Error *error) {
    if (draft->symbol_count == TEXT_MAX_VOCABULARY)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the text has more than %d distinct characters, the limit; check its encoding, or use "
                    "`tokenizer=byte`",
                    TEXT_MAX_VOCABULARY);
    draft->symbols[draft->symbol_count++] = symbol;
    draft->successors[symbol] = (uint16_t)draft->symbol_count;
    return SCRAWL_OK;
}

static Status append_block(Draft *draft, const uint32_t *symbols, size_t count, Error *error) {
    int32_t ids[TOKEN_BLOCK];
    for (size_t i = 0; i < count; i++) {
        if (__builtin_expect(!draft->successors[symbols[i]], false))
            TRY(add_symbol(draft, symbols[i], error));
        ids[i] = draft->successors[symbols[i]] - 1;
    }
    Tokens *tokens = &draft->tokens;
    int id_bytes = tokens_id_bytes(draft->symbol_count);
    size_t needed = size_multiply(tokens->count + count, (size_t)id_bytes);
    if (needed > draft->capacity) {
        size_t capacity = size_add(needed, needed / 8 + (1 << 16));
        TRY(resize(tokens, capacity, error));
        draft->capacity = capacity;
    }
    if (id_bytes != tokens->id_bytes)
        rewrite(tokens, NULL, id_bytes);
    tokens_write(tokens, tokens->count, count, ids);
    tokens->count += count;
    return SCRAWL_OK;
}

Status draft_append(Draft *draft, const uint32_t *symbols, size_t count, Error *error) {
    for (size_t done = 0; done < count; done += TOKEN_BLOCK)
        TRY(append_block(draft, symbols + done, MIN(TOKEN_BLOCK, count - done), error));
    return SCRAWL_OK;
}

size_t draft_next_line(const Draft *draft, size_t from, size_t end) {
    int newline = draft->successors['\n'] - 1;
    if (newline < 0 || from == end)
        return end;
    if (draft->tokens.id_bytes == 1) {
        const uint8_t *ids = draft->tokens.ids, *found = memchr(ids + from, newline, end - from);
        return found ? (size_t)(found - ids) + 1 : end;
    }
    const uint16_t *ids = draft->tokens.ids;
    while (from + 1 < end && ids[from] != newline)
        from++;
    return from + 1;
}

size_t draft_visible_end(const Draft *draft, size_t from, size_t end) {
    for (; end > from; end--) {
        uint32_t symbol = draft_symbol(draft, end - 1);
        if (symbol != ' ' && symbol != '\t' && symbol != '\r' && symbol != '\n')
            break;
    }
    return end;
}

size_t draft_move(Draft *draft, size_t to, size_t from, size_t end) {
    size_t width = (size_t)draft->tokens.id_bytes;
    char *ids = draft->tokens.ids;
    if (to != from)
        memmove(ids + to * width, ids + from * width, (end - from) * width);
    return to + (end - from);
}

uint32_t draft_checksum(const Draft *draft, size_t first) {
    uint32_t checksum = 0;
    for (; first < draft->tokens.count; first += TOKEN_BLOCK) {
        int32_t ids[TOKEN_BLOCK];
        char text[TOKEN_BLOCK * SYMBOL_MAX_BYTES];
        size_t count = MIN(TOKEN_BLOCK, draft->tokens.count - first), size = 0;
        tokens_read(&draft->tokens, first, count, ids);
        for (size_t i = 0; i < count; i++) {
            uint32_t symbol = draft->symbols[ids[i]];
            if (symbol < 0x80)
                text[size++] = (char)symbol;
            else
                size += (size_t)symbol_spell(symbol, draft->bytes, text + size);
        }
        checksum = (uint32_t)crc32(checksum, (const uint8_t *)text, (unsigned)size);
    }
    return checksum;
}

Status draft_count(const Draft *draft, const Tokens *tokens, size_t **counts, Error *error) {
    *counts = calloc((size_t)draft->symbol_count + 1, sizeof **counts);
    if (!*counts)
        return FAIL_NO_MEMORY(error, "the vocabulary");
    for (size_t first = 0; first < tokens->count; first += TOKEN_BLOCK) {
        int32_t ids[TOKEN_BLOCK];
        size_t count = MIN(TOKEN_BLOCK, tokens->count - first);
        tokens_read(tokens, first, count, ids);
        for (size_t i = 0; i < count; i++)
            (*counts)[ids[i]]++;
    }
    return SCRAWL_OK;
}

Status draft_renumber(Tokens *tokens, const int32_t *new_ids, int id_bytes, Error *error) {
    TRY(resize(tokens, size_multiply(tokens->count, (size_t)MAX(id_bytes, tokens->id_bytes)), error));
    rewrite(tokens, new_ids, id_bytes);
    return resize(tokens, tokens->count * (size_t)id_bytes, error);
}
