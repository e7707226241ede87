/* Users' text stays text, in a terminal, a page, a CSV cell or JSON. This file alone decides what is unsafe
 * to show: control characters, overrides of writing direction, and bytes that are not UTF-8. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    char text[400];
} Printable;

/* One line for a message: what is unsafe is spelled \n, \x1b or \u202e, and a long text ends in "...". The
 * result lasts to the end of the statement: note(notes, "skipped %s", printable(path).text). */
Printable printable(const char *text);

/* Names a symbol: "'é' (U+00E9)" or "byte 0xE9". */
Printable printable_symbol(uint32_t symbol, bool byte);

/* The rest take a passage of any length, and leave its newlines and tabs as they are. */
void printable_append(Buffer *out, const char *text, size_t size);

/* For HTML and SVG, between tags or in a quoted attribute. */
void printable_html(Buffer *out, const char *text);

/* One CSV cell (RFC 4180), without its separator. Text that a spreadsheet would run as a formula gets
 * a leading apostrophe, so write numbers with buffer_printf instead. */
void printable_csv(Buffer *out, const char *text);

/* For text that is JSON already: what is unsafe becomes a \u escape, so every value stays the same. */
void printable_json(Buffer *out, const char *text);

#endif
