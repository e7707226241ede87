/* What people type, in the characters that a model knows. */
#ifndef SAMPLE_RESPELL_H
#define SAMPLE_RESPELL_H

#include "base/buffer.h"
#include "tokens/tokenizer.h"

/* Appends `typed` in its normal form. A quote, dash or space that the vocabulary lacks becomes one that it
 * has, with a note. Any other unknown character is an error that suggests the nearest. Messages call the
 * string `what`: "the prompt". */
Status respell(const Tokenizer *tokenizer, const char *typed, const char *what, const Notes *notes,
               Buffer *text, Error *error);

#endif
