/* The characters that a model knows, sorted. A character's id is its index. */
#ifndef TEXT_VOCABULARY_H
#define TEXT_VOCABULARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    uint32_t *symbols; /* code points, or byte values */
    int size;
    bool bytes;
} Vocabulary;

Status vocabulary_copy(const Vocabulary *source, Vocabulary *copy, Error *error);
void vocabulary_free(Vocabulary *vocabulary);

#endif
