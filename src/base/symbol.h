/* A symbol is a code point, spelled in UTF-8, or a byte that stands for itself. */
#ifndef BASE_SYMBOL_H
#define BASE_SYMBOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <utf8proc.h>

enum { SYMBOL_MAX_BYTES = 4 };

/* Writes its bytes, with no NUL after them, and returns how many. */
static inline int symbol_spell(uint32_t symbol, bool byte, char text[SYMBOL_MAX_BYTES]) {
    text[0] = (char)symbol;
    return symbol < 0x80 || byte ? 1 : (int)utf8proc_encode_char((int32_t)symbol, (uint8_t *)text);
}

/* Reads the first symbol of `size` >= 1 bytes, and returns its length: 0 if it is not UTF-8. */
static inline int symbol_parse(const char *text, size_t size, bool byte, uint32_t *symbol) {
    *symbol = (uint8_t)text[0];
    utf8proc_ssize_t length =
        byte ? 1 : utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)size, (int32_t *)symbol);
    return length > 0 ? (int)length : 0;
}

#endif
