#include "tokens/draft.h"

#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "text/normalize.h"

enum { SURELY_FITS = 16 << 20 };

Status draft_create(bool bytes, Draft **draft, Error *error) {
    *draft = calloc(1, sizeof **draft); /* the system backs only the pages that a script touches */
    if (!*draft)
        return FAIL_NO_MEMORY(error, "the text");
    (*draft)->bytes = bytes;
    (*draft)->tokens.id_bytes = 1;
    return SCRAWL_OK;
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
    Tokens old = *tokens, new = {.ids = old.ids, .id_bytes = id_bytes};
    for (size_t done = 0; done < old.count; done++) {
        size_t i = id_bytes > old.id_bytes ? old.count - 1 - done : done;
        token_set(&new, i, new_ids ? new_ids[token_at(&old, i)] : token_at(&old, i));
    }
    tokens->id_bytes = id_bytes;
}

Status draft_append(Draft *draft, const uint32_t *symbols, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (draft->successors[symbols[i]])
            continue;
        if (draft->symbol_count == TEXT_MAX_VOCABULARY)
            return FAIL(
                error, SCRAWL_BAD_INPUT,
                "the text has more than %d distinct characters, the limit; check its encoding, or use "
                "`tokenizer=byte`",
                TEXT_MAX_VOCABULARY);
        draft->symbols[draft->symbol_count++] = symbols[i];
        draft->successors[symbols[i]] = (uint16_t)draft->symbol_count;
    }
    int id_bytes = tokens_id_bytes(draft->symbol_count);
    size_t needed = size_multiply(draft->tokens.count + count, (size_t)id_bytes);
    if (needed > draft->capacity) {
        draft->capacity = size_add(needed, needed / 8 + (1 << 16));
        TRY(resize(&draft->tokens, draft->capacity, error));
    }
    if (id_bytes != draft->tokens.id_bytes)
        rewrite(&draft->tokens, NULL, id_bytes);
    Tokens before = draft->tokens;
    for (size_t i = 0; i < count; i++)
        token_set(&before, before.count + i, draft->successors[symbols[i]] - 1);
    draft->tokens.count += count;
    return SCRAWL_OK;
}

Status draft_append_text(Draft *draft, const char *text, size_t size, bool compose, Error *error) {
    enum { PIECE = 256 };
    Normalizer normalizer = {.uncomposed = !compose};
    uint32_t points[PIECE], normal[NORMAL_ROOM(PIECE)];
    for (size_t at = 0; at < size;) {
        size_t count = 0;
        for (size_t length; count < PIECE && at < size; at += length)
            if (!(length = (size_t)symbol_parse(text + at, size - at, draft->bytes, &points[count++])))
                return FAIL(error, SCRAWL_BAD_INPUT,
                            "a text is not valid UTF-8 at byte offset %zu (0x%02X); give it in UTF-8", at,
                            (uint8_t)text[at]);
        TRY(draft->bytes ? draft_append(draft, points, count, error)
                         : draft_append(draft, normal, normalize(&normalizer, points, count, normal), error));
    }
    return draft_append(draft, normal, normalize_finish(&normalizer, normal), error);
}

size_t draft_after(const Draft *draft, uint32_t symbol, size_t from, size_t end) {
    int32_t id = draft_id(draft, symbol);
    if (draft->tokens.id_bytes == 1 && id != TOKEN_UNKNOWN && from < end) {
        const uint8_t *ids = draft->tokens.ids, *found = memchr(ids + from, id, end - from);
        return found ? (size_t)(found - ids) + 1 : end;
    }
    while (from < end)
        if (token_at(&draft->tokens, from++) == id)
            return from;
    return end;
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
    for (Tokens tokens = draft->tokens; first < tokens.count;) {
        char text[TOKEN_BLOCK * SYMBOL_MAX_BYTES], *at = text;
        for (size_t end = MIN(first + TOKEN_BLOCK, tokens.count); first < end; first++) {
            uint32_t symbol = draft->symbols[token_at(&tokens, first)];
            if (symbol_is_mark(symbol))
                *at++ = (char)(0xff - (symbol - SYMBOL_BOUNDARY)); /* a byte that UTF-8 never has */
            at += symbol_spell(symbol, draft->bytes, at);
        }
        checksum = (uint32_t)crc32(checksum, (const uint8_t *)text, (unsigned)(at - text));
    }
    return checksum;
}

void draft_count(Draft *draft, const Tokens *tokens) {
    memset(draft->counts, 0, (size_t)draft->symbol_count * sizeof *draft->counts);
    for (size_t i = 0; i < tokens->count; i++)
        draft->counts[token_at(tokens, i)]++;
}

Status draft_renumber(const Draft *draft, Tokens *tokens, int id_bytes, Error *error) {
    TRY(resize(tokens, size_multiply(tokens->count, (size_t)MAX(id_bytes, tokens->id_bytes)), error));
    rewrite(tokens, draft->new_ids, id_bytes);
    return resize(tokens, tokens->count * (size_t)id_bytes, error);
}
