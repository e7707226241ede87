#ifndef TEXT_PROMPT_H
#define TEXT_PROMPT_H

#include <stddef.h>

#include "text/vocabulary.h"

/* The ids of a UTF-8 string, normalised like a file. A character outside the vocabulary is an error
 * that names it, and calls the string `what`: "the prompt". free() the ids, even if there are none. */
Status prompt_encode(const Vocabulary *vocabulary, const char *text, const char *what, int32_t **ids,
                     size_t *count, Error *error);

#endif
