#include "tokens/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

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

int32_t tokenizer_find(const Tokenizer *tokenizer, uint32_t symbol) {
    int low = 0, high = tokenizer->size;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (tokenizer->symbols[middle] < symbol)
            low = middle + 1;
        else
            high = middle;
    }
    return low < tokenizer->size && tokenizer->symbols[low] == symbol ? low : TOKEN_UNKNOWN;
}
