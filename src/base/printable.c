#include "base/printable.h"

#include <stdio.h>
#include <string.h>

#include "base/symbol.h"

typedef enum { IN_LINE, IN_PASSAGE, IN_HTML, IN_CSV, IN_JSON } Sink;

typedef struct {
    char text[8];
    size_t taken; /* from the source */
} Spelling;

static bool is_unsafe(uint32_t symbol) {
    return symbol < ' ' || (symbol >= 0x7f && symbol < 0xa0) || /* controls */
           (symbol >= 0x2028 && symbol <= 0x202e) ||            /* line separators, direction overrides */
           (symbol >= 0x2066 && symbol <= 0x2069) ||            /* direction isolates */
           symbol == 0xfffe || symbol == 0xffff;                /* which XML forbids */
}

static Spelling spell_first(const char *text, size_t size, Sink sink) {
    uint32_t symbol;
    int length = symbol_parse(text, size, false, &symbol);
    Spelling spelling = {.taken = length ? (size_t)length : 1};
    char first = text[0];
    bool layout = first == '\n' || first == '\t';
    if (sink == IN_HTML && first && strchr("&<>\"'", first))
        snprintf(spelling.text, sizeof spelling.text, "&%s;",
                 first == '&'   ? "amp"
                 : first == '<' ? "lt"
                 : first == '>' ? "gt"
                 : first == '"' ? "quot"
                                : "#39");
    else if (sink == IN_CSV && first == '"')
        memset(spelling.text, '"', 2);
    else if (length && (!is_unsafe(symbol) || (layout && sink != IN_LINE)))
        memcpy(spelling.text, text, spelling.taken);
    else if (layout || first == '\r')
        snprintf(spelling.text, sizeof spelling.text, "\\%c", !layout ? 'r' : first == '\n' ? 'n' : 't');
    else if (length > 1 || sink == IN_JSON)
        snprintf(spelling.text, sizeof spelling.text, "\\u%04x", (uint16_t)symbol);
    else
        snprintf(spelling.text, sizeof spelling.text, "\\x%02x", (uint8_t)first);
    return spelling;
}

Printable printable(const char *text) {
    Printable result = {{0}};
    for (size_t size = strlen(text), at = 0, used = 0; at < size;) {
        Spelling spelling = spell_first(text + at, size - at, IN_LINE);
        bool fits = used + strlen(spelling.text) + sizeof "..." <= sizeof result.text;
        used = (size_t)(stpcpy(result.text + used, fits ? spelling.text : "...") - result.text);
        at = fits ? at + spelling.taken : size;
    }
    return result;
}

Printable printable_symbol(uint32_t symbol, bool byte) {
    Printable result;
    char text[SYMBOL_MAX_BYTES];
    Spelling spelling = spell_first(text, (size_t)symbol_spell(symbol, byte, text), IN_LINE);
    if (byte && symbol >= 0x80)
        snprintf(result.text, sizeof result.text, "byte 0x%02X", (unsigned)symbol);
    else
        snprintf(result.text, sizeof result.text, "'%s' (U+%04X)", spelling.text, (unsigned)symbol);
    return result;
}

static void spell(Buffer *out, const char *text, size_t size, Sink sink) {
    for (size_t at = 0; at < size;) {
        Spelling spelling = spell_first(text + at, size - at, sink);
        buffer_puts(out, spelling.text);
        at += spelling.taken;
    }
}

void printable_append(Buffer *out, const char *text, size_t size) {
    spell(out, text, size, IN_PASSAGE);
}

void printable_html(Buffer *out, const char *text) {
    spell(out, text, strlen(text), IN_HTML);
}

void printable_csv(Buffer *out, const char *text) {
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@\t\n", first);
    bool quoted = formula || strpbrk(text, "\",;\t\n"); /* some spreadsheets split at ; and tab too */
    buffer_puts(out, formula ? "\"'" : quoted ? "\"" : "");
    spell(out, text, strlen(text), IN_CSV);
    buffer_puts(out, quoted ? "\"" : "");
}

void printable_json(Buffer *out, const char *text) {
    spell(out, text, strlen(text), IN_JSON);
}
