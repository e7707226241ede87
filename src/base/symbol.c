#include "base/symbol.h"

#include <utf8proc.h>

#include "base/sizes.h"

int symbol_spell(uint32_t symbol, bool byte, char text[SYMBOL_MAX_BYTES]) {
    if (!byte && symbol >= 0x80)
        return (int)utf8proc_encode_char((int32_t)symbol, (uint8_t *)text);
    text[0] = (char)symbol;
    return 1;
}

int symbol_parse(const char *text, size_t size, bool byte, uint32_t *symbol) {
    int32_t point = (uint8_t)text[0];
    utf8proc_ssize_t length = 1;
    if (!byte && point >= 0x80)
        length =
            utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)MIN(size, SYMBOL_MAX_BYTES), &point);
    *symbol = (uint32_t)point;
    return (int)MAX(length, 0);
}
