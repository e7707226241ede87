#include "text/vocabulary.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "text/tokens.h"

Status vocabulary_copy(const Vocabulary *source, Vocabulary *copy, Error *error) {
    *copy = (Vocabulary){0};
    uint32_t *symbols = calloc((size_t)MAX(source->size, 1), sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, "the vocabulary");
    if (source->size)
        memcpy(symbols, source->symbols, (size_t)source->size * sizeof *symbols);
    *copy = (Vocabulary){symbols, source->size, source->bytes};
    return SCRAWL_OK;
}

void vocabulary_free(Vocabulary *vocabulary) {
    free(vocabulary->symbols);
    *vocabulary = (Vocabulary){0};
}

int32_t vocabulary_find(const Vocabulary *vocabulary, uint32_t symbol) {
    int low = 0, high = vocabulary->size;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (vocabulary->symbols[middle] < symbol)
            low = middle + 1;
        else
            high = middle;
    }
    return low < vocabulary->size && vocabulary->symbols[low] == symbol ? low : TOKEN_UNKNOWN;
}

int vocabulary_spell(const Vocabulary *vocabulary, int32_t id, char text[SYMBOL_MAX_BYTES]) {
    return symbol_spell(vocabulary->symbols[id], vocabulary->bytes, text);
}

int symbol_spell(uint32_t symbol, bool byte, char text[SYMBOL_MAX_BYTES]) {
    if (!byte && symbol >= 0x80)
        return (int)utf8proc_encode_char((int32_t)symbol, (uint8_t *)text);
    text[0] = (char)symbol;
    return 1;
}

int symbol_parse(const char *text, size_t size, bool byte, uint32_t *symbol) {
    int32_t point = (uint8_t)text[0];
    ssize_t length = 1;
    if (!byte && point >= 0x80)
        length = utf8proc_iterate((const uint8_t *)text, (ssize_t)MIN(size, SYMBOL_MAX_BYTES), &point);
    *symbol = (uint32_t)point;
    return (int)MAX(length, 0);
}
