/* The header and licence that Project Gutenberg puts around a book. */
#ifndef TOKENS_BOILERPLATE_H
#define TOKENS_BOILERPLATE_H

#include "tokens/draft.h"

/* Both look at the text from `first` on, which may be several books and other text joined by `cat`. */

bool boilerplate_present(const Draft *draft, size_t first);

/* Returns how many characters it removed. */
size_t boilerplate_drop(Draft *draft, size_t first);

#endif
