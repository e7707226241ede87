/* The characters that a model knows, sorted. A character's id is its index. */
#ifndef TEXT_VOCABULARY_H
#define TEXT_VOCABULARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    uint32_t *symbols; /* code points, or byte values */
    int size;
    bool bytes;
} Vocabulary;

enum { SYMBOL_MAX_BYTES = 4 };

Status vocabulary_copy(const Vocabulary *source, Vocabulary *copy, Error *error);
void vocabulary_free(Vocabulary *vocabulary);

/* The id of a symbol, or TOKEN_UNKNOWN. */
int32_t vocabulary_find(const Vocabulary *vocabulary, uint32_t symbol);

/* Writes an id's UTF-8 (or its one byte), with no NUL after it, and returns how many bytes. */
int vocabulary_spell(const Vocabulary *vocabulary, int32_t id, char text[SYMBOL_MAX_BYTES]);

/* The same for a symbol. */
int symbol_spell(uint32_t symbol, bool byte, char text[SYMBOL_MAX_BYTES]);

/* Reads the first symbol of `size` >= 1 bytes, and returns its length: 0 if it is not UTF-8. */
int symbol_parse(const char *text, size_t size, bool byte, uint32_t *symbol);

#endif
