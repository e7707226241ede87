/* A list as the first release read it, which the runs that it began must get again to resume. Their lines
 * keep leading spaces, and repeated ones may fall on both sides of the split. Nothing here may change. */
#ifndef TOKENS_RELEASED_LINES_H
#define TOKENS_RELEASED_LINES_H

#include "tokens/draft.h"

/* From `first` on, drops the blank lines and ends the last one. Spaces at the end of a line go too,
 * unless the draft is of bytes. */
Status released_lines_tidy(Draft *draft, size_t first, Error *error);

size_t released_lines_count(const Draft *draft, size_t first, size_t end);

/* Shuffles the tidy lines of [first, end), the same way on every run. */
Status released_lines_shuffle(Draft *draft, size_t first, size_t end, Error *error);

#endif
