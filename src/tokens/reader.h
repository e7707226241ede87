/* The one reader of text files:  bytes -> code points -> normal form -> draft ids. */
#ifndef TOKENS_READER_H
#define TOKENS_READER_H

#include "text/options.h"
#include "text/source.h"
#include "tokens/draft.h"

/* Refuses options that no file could be read with. */
Status reader_check_options(const TextOptions *options, Error *error);

enum { READER_BLOCK = 1 << 15 }; /* bytes at a time */

/* Appends one input that is no folder to the draft. A file that is not text is an error if the user named
 * it, and is skipped with a note if it was found `in_folder`. There, scrawl's own outputs are skipped too. */
Status reader_append(Draft *draft, const TextSource *input, bool in_folder, const TextOptions *options,
                     const Notes *notes, Error *error);

#endif
