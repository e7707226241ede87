#include "report/escape.h"

#include <string.h>
#include <utf8proc.h>

enum { CONTROL_PICTURES = 0x2400, DELETE_PICTURE = 0x2421, REPLACEMENT = 0xFFFD };

static const char *entity(int32_t code) {
    switch (code) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

static int32_t printable(int32_t code) {
    if (code < ' ' && code != '\t' && code != '\n')
        return CONTROL_PICTURES + code;
    if (code == 0x7F)
        return DELETE_PICTURE;
    if ((code >= 0x80 && code < 0xA0) || code == 0xFFFE || code == 0xFFFF)
        return REPLACEMENT;
    return code;
}

void escape_html_bytes(Buffer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        int32_t code;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code);
        if (length < 1) {
            length = 1;
            code = REPLACEMENT;
        }
        at += (size_t)length;
        uint8_t bytes[4];
        if (entity(code))
            buffer_puts(out, entity(code));
        else
            buffer_append(out, bytes, (size_t)utf8proc_encode_char(printable(code), bytes));
    }
}

void escape_html(Buffer *out, const char *text) {
    escape_html_bytes(out, text, strlen(text));
}

void escape_csv(Buffer *out, const char *text) {
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@\t\r\n", first);
    bool quoted = formula || strpbrk(text, "\",;\t\r\n"); /* some spreadsheets split at ; and tab too */
    buffer_puts(out, quoted ? "\"" : "");
    buffer_puts(out, formula ? "'" : "");
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            buffer_puts(out, "\"");
        buffer_append(out, c, 1);
    }
    buffer_puts(out, quoted ? "\"" : "");
}
