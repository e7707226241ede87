/* Users' text inside a message for a terminal. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    char text[400];
} Printable;

/* One line of valid UTF-8 that cannot steer a terminal: control characters, direction overrides and
 * invalid bytes are spelled \n, \x1b or \u202e, and a long text ends in "...". The result lasts to
 * the end of the statement: note(notes, "skipped %s", printable(path).text). */
Printable printable(const char *text);

/* The same for a passage of any length, such as a sample: newlines and tabs stay as they are. */
void printable_append(Buffer *buffer, const char *text, size_t size);

/* Names a symbol: "'é' (U+00E9)" or "byte 0xE9". */
Printable printable_symbol(uint32_t symbol, bool byte);

#endif
