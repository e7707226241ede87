/* A symbol is a code point, spelled in UTF-8, or a byte that stands for itself. */
#ifndef BASE_SYMBOL_H
#define BASE_SYMBOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYMBOL_MAX_BYTES = 4 };

/* Writes its bytes, with no NUL after them, and returns how many. */
int symbol_spell(uint32_t symbol, bool byte, char text[SYMBOL_MAX_BYTES]);

/* Reads the first symbol of `size` >= 1 bytes, and returns its length: 0 if it is not UTF-8. */
int symbol_parse(const char *text, size_t size, bool byte, uint32_t *symbol);

#endif
