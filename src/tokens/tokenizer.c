#include "tokens/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "base/sizes.h"
#include "text/normalize.h"

Status tokenizer_encode_symbols(const Tokenizer *tokenizer, const uint32_t *symbols, size_t symbol_count,
                                int32_t **ids, size_t *count, Error *error) {
    Draft *draft;
    TRY(draft_create(tokenizer_is_bytes(tokenizer), &draft, error));
    Status status = draft_append(draft, symbols, symbol_count, error);
    if (status == SCRAWL_OK)
        status = tokenizer->kind->encode(tokenizer, draft, &draft->tokens, error);
    if (status == SCRAWL_OK && !(*ids = calloc(draft->tokens.count + 1, sizeof **ids)))
        status = FAIL_NO_MEMORY(error, "the text");
    if (status == SCRAWL_OK) {
        *count = draft->tokens.count;
        tokens_read(&draft->tokens, 0, *count, *ids);
    }
    draft_free(draft);
    return status;
}

/* `symbols` has NORMAL_ROOM(strlen(text)). */
static Status read_symbols(const Tokenizer *tokenizer, const char *text, const char *what, uint32_t *symbols,
                           size_t *count, Error *error) {
    bool bytes = tokenizer_is_bytes(tokenizer);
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
    for (size_t i = 0; i < *count; i++)
        if (tokenizer_find(tokenizer, symbols[i]) == TOKEN_UNKNOWN)
            return FAIL(error, SCRAWL_BAD_INPUT,
                        "%s has %s, which is not in the model's vocabulary because its text never had it; "
                        "remove or replace that character",
                        what, printable_symbol(symbols[i], bytes).text);
    return SCRAWL_OK;
}

Status tokenizer_encode(const Tokenizer *tokenizer, const char *text, const char *what, int32_t **ids,
                        size_t *count, Error *error) {
    *ids = NULL;
    *count = 0;
    uint32_t *symbols = calloc(NORMAL_ROOM(strlen(text)), sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, what);
    size_t found = 0;
    Status status = read_symbols(tokenizer, text, what, symbols, &found, error);
    if (status == SCRAWL_OK)
        status = tokenizer_encode_symbols(tokenizer, symbols, found, ids, count, error);
    free(symbols);
    return status;
}

Status tokenizer_copy(const Tokenizer *source, Tokenizer *copy, Error *error) {
    *copy = (Tokenizer){0};
    uint32_t *symbols = calloc((size_t)MAX(source->size, 1), sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, "the vocabulary");
    if (source->size)
        memcpy(symbols, source->symbols, (size_t)source->size * sizeof *symbols);
    *copy = (Tokenizer){symbols, source->size, source->kind};
    return SCRAWL_OK;
}

void tokenizer_free(Tokenizer *tokenizer) {
    free(tokenizer->symbols);
    *tokenizer = (Tokenizer){0};
}
