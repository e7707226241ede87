/* The two tokenizers that give each symbol an id: of characters, and of bytes. */
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "text/normalize.h"
#include "tokens/tokenizer.h"

/* `symbols` has NORMAL_ROOM(strlen(text)). */
static Status read_symbols(const char *text, bool bytes, const char *what, uint32_t *symbols, size_t *count,
                           Error *error) {
    Normalizer normalizer = {0};
    for (size_t size = strlen(text), at = 0; at < size;) {
        uint32_t symbol;
        int length = symbol_parse(text + at, size - at, bytes, &symbol);
        if (!length)
            return FAIL(error, SCRAWL_BAD_INPUT,
                        "%s is not valid UTF-8 at byte offset %zu (0x%02X); set the terminal to UTF-8", what,
                        at, (uint8_t)text[at]);
        at += (size_t)length;
        if (bytes)
            symbols[(*count)++] = symbol;
        else
            *count += normalize(&normalizer, &symbol, 1, symbols + *count);
    }
    *count += normalize_finish(&normalizer, symbols + *count);
    return SCRAWL_OK;
}

static Status replace_by_ids(const Tokenizer *tokenizer, const char *what, uint32_t *symbols, size_t count,
                             Error *error) {
    for (size_t i = 0; i < count; i++) {
        int32_t id = tokenizer_find(tokenizer, symbols[i]);
        if (id == TOKEN_UNKNOWN)
            return FAIL(error, SCRAWL_BAD_INPUT,
                        "%s has %s, which is not in the model's vocabulary because its text never had it; "
                        "remove or replace that character",
                        what, printable_symbol(symbols[i], tokenizer_is_bytes(tokenizer)).text);
        symbols[i] = (uint32_t)id;
    }
    return SCRAWL_OK;
}

static Status encode(const Tokenizer *tokenizer, const char *text, const char *what, int32_t **ids,
                     size_t *count, Error *error) {
    *ids = NULL;
    *count = 0;
    uint32_t *symbols = calloc(NORMAL_ROOM(strlen(text)), sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, what);
    size_t found = 0;
    Status status = read_symbols(text, tokenizer_is_bytes(tokenizer), what, symbols, &found, error);
    if (status == SCRAWL_OK)
        status = replace_by_ids(tokenizer, what, symbols, found, error);
    if (status != SCRAWL_OK) {
        free(symbols);
        return status;
    }
    *ids = (int32_t *)symbols;
    *count = found;
    return SCRAWL_OK;
}

static int decode(const Tokenizer *tokenizer, int32_t id, char text[TOKEN_MAX_BYTES]) {
    return symbol_spell(tokenizer->symbols[id], tokenizer_is_bytes(tokenizer), text);
}

static int32_t line_end(const Tokenizer *tokenizer) {
    return tokenizer_find(tokenizer, '\n');
}

const TokenizerKind CHARACTER_TOKENS = {encode, decode, line_end}, BYTE_TOKENS = {encode, decode, line_end};
