#include "base/printable.h"

#include <stdio.h>
#include <string.h>

#include "base/symbol.h"

typedef struct {
    char text[8];
    size_t length; /* of the spelling */
    size_t taken;  /* from the source */
} Spelling;

/* C1 controls, line and paragraph separators, and the overrides and isolates of writing direction. */
static bool is_wide_control(uint32_t symbol) {
    return (symbol >= 0x80 && symbol < 0xa0) || (symbol >= 0x2028 && symbol <= 0x202e) ||
           (symbol >= 0x2066 && symbol <= 0x2069);
}

static Spelling spell_first(const char *text, size_t size, bool keep_layout) {
    uint32_t symbol;
    int length = symbol_parse(text, size, false, &symbol);
    Spelling spelling = {.taken = length ? (size_t)length : 1};
    bool layout = text[0] == '\n' || text[0] == '\t';
    if (text[0] == '\r' || (layout && !keep_layout))
        snprintf(spelling.text, sizeof spelling.text, "\\%c", !layout ? 'r' : text[0] == '\n' ? 'n' : 't');
    else if (!length || (symbol < ' ' && !layout) || symbol == 0x7f)
        snprintf(spelling.text, sizeof spelling.text, "\\x%02x", (uint8_t)text[0]);
    else if (is_wide_control(symbol))
        snprintf(spelling.text, sizeof spelling.text, "\\u%04x", (uint16_t)symbol);
    else
        memcpy(spelling.text, text, spelling.taken);
    spelling.length = strlen(spelling.text);
    return spelling;
}

Printable printable(const char *text) {
    Printable result = {{0}};
    size_t used = 0;
    for (size_t size = strlen(text), at = 0; at < size;) {
        Spelling spelling = spell_first(text + at, size - at, false);
        if (used + spelling.length + sizeof "..." > sizeof result.text) {
            memcpy(result.text + used, "...", sizeof "...");
            break;
        }
        memcpy(result.text + used, spelling.text, spelling.length);
        used += spelling.length;
        at += spelling.taken;
    }
    return result;
}

void printable_append(Buffer *buffer, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        Spelling spelling = spell_first(text + at, size - at, true);
        buffer_append(buffer, spelling.text, spelling.length);
        at += spelling.taken;
    }
}

Printable printable_symbol(uint32_t symbol, bool byte) {
    Printable result;
    char text[SYMBOL_MAX_BYTES];
    Spelling spelling = spell_first(text, (size_t)symbol_spell(symbol, byte, text), false);
    if (byte && symbol >= 0x80)
        snprintf(result.text, sizeof result.text, "byte 0x%02X", (unsigned)symbol);
    else
        snprintf(result.text, sizeof result.text, "'%s' (U+%04X)", spelling.text, (unsigned)symbol);
    return result;
}
