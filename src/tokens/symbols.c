/* The two tokenizers that give each symbol an id: of characters, and of bytes. */
#include "tokens/tokenizer.h"

static int by_value(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static int32_t find(const Tokenizer *tokenizer, uint32_t symbol) {
    size_t size = (size_t)tokenizer->size;
    const uint32_t *found = size ? bsearch(&symbol, tokenizer->symbols, size, sizeof symbol, by_value) : NULL;
    return found ? (int32_t)(found - tokenizer->symbols) : TOKEN_UNKNOWN;
}

/* A draft also lists symbols that only its other texts have, or only dropped boilerplate. */
static Status learn(Tokenizer *tokenizer, Draft *draft, const Tokens *tokens, Error *error) {
    int size = tokenizer->size;
    uint32_t *symbols =
        realloc(tokenizer->symbols, (size_t)(size + draft->symbol_count + 1) * sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, "the vocabulary");
    tokenizer->symbols = symbols;
    draft_count(draft, tokens);
    for (int id = 0; id < draft->symbol_count; id++)
        if (draft->counts[id] && find(tokenizer, draft->symbols[id]) == TOKEN_UNKNOWN)
            symbols[size++] = draft->symbols[id];
    qsort(symbols, (size_t)size, sizeof *symbols, by_value);
    tokenizer->size = size;
    if (size > TEXT_MAX_VOCABULARY)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the model and the text have %d distinct characters together, and the limit is %d; train "
                    "without `init`",
                    size, TEXT_MAX_VOCABULARY);
    return SCRAWL_OK;
}

/* There are as many ids as symbols, so even a huge text is renumbered where it lies. */
static Status encode(const Tokenizer *tokenizer, Draft *draft, Tokens *tokens, Error *error) {
    bool has_unknown = false;
    for (int id = 0; id < draft->symbol_count; id++) {
        draft->new_ids[id] = find(tokenizer, draft->symbols[id]);
        has_unknown |= draft->new_ids[id] == TOKEN_UNKNOWN;
    }
    Status status = draft_renumber(draft, tokens, tokens_id_bytes(tokenizer->size + has_unknown), error);
    tokens->has_unknown = has_unknown;
    return status;
}

static Spelling spell(const Tokenizer *tokenizer, int32_t id, char scratch[SYMBOL_MAX_BYTES]) {
    uint32_t symbol = tokenizer->symbols[id];
    if (symbol_is_mark(symbol))
        return (Spelling){END_OF_TEXT, strlen(END_OF_TEXT), true};
    return (Spelling){scratch, (size_t)symbol_spell(symbol, tokenizer_is_bytes(tokenizer), scratch), false};
}

const TokenizerKind CHARACTER_TOKENS = {false, learn, encode, spell, find};
const TokenizerKind BYTE_TOKENS = {true, learn, encode, spell, find};
