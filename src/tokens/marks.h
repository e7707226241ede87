/* From a draft's marks to what training needs of them: boundary tokens, and targets that are not scored.
 *
 * A tokenizer gives one token for each mark that it knows, and merges nothing across it. So the two marks
 * around a reply go through it as boundaries, and are taken out afterwards. A reply then begins with a token
 * of its own, as it does when the model writes it. */
#ifndef TOKENS_MARKS_H
#define TOKENS_MARKS_H

#include "base/buffer.h"
#include "tokens/tokenizer.h"

/* The caller sets the first two fields, and zeroes the rest. */
typedef struct {
    bool documents;
    bool by_lines;     /* a line break stands for the boundary */
    size_t characters; /* in the text, where a mark that gets a token is one */
    Buffer order;      /* for dialogues, a byte for each mark: its symbol less SYMBOL_BOUNDARY */
} Marks;

/* Makes a text of the draft fit for a tokenizer to learn and encode. */
void marks_lift(Marks *marks, const Tokenizer *tokenizer, Draft *draft, Tokens *text);

/* Encodes that text, and fills in its `documents`, `boundary` and `unscored`. The caller frees the text and
 * `order`, even after a failure. */
Status marks_encode(const Marks *marks, const Tokenizer *tokenizer, Draft *draft, Tokens *text, Error *error);

#endif
