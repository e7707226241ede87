/* A text whose lines are separate examples. */
#ifndef TOKENS_LINES_H
#define TOKENS_LINES_H

#include "tokens/draft.h"

/* From `first` on, drops the blank lines and ends the last one. Spaces at the end of a line go too,
 * unless the draft is of bytes. */
Status lines_tidy(Draft *draft, size_t first, Error *error);

size_t lines_count(const Draft *draft, size_t first, size_t end);

/* Shuffles the tidy lines of [first, end), the same way on every run. In a sorted list each line gives
 * away how the next begins, which a model would learn instead of the examples. A large text takes
 * about a third of its size as scratch memory. */
Status lines_shuffle(Draft *draft, size_t first, size_t end, Error *error);

#endif
