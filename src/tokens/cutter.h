/* Cuts the end of a draft into documents. A blank one is dropped. */
#ifndef TOKENS_CUTTER_H
#define TOKENS_CUTTER_H

#include "tokens/draft.h"

enum { LONGEST_SEPARATOR = 256 };

/* The caller sets the first four fields, and zeroes the rest. */
typedef struct {
    Draft *draft;
    /* If not NULL, it gets each document, which then leaves the draft. */
    Status (*visit)(void *context, size_t first, size_t end);
    void *context;
    bool trims; /* documents lose the spaces at their ends, so that the kind of file does not matter */

    int32_t separator[LONGEST_SEPARATOR]; /* as draft ids */
    size_t separator_size;
    size_t searched;              /* symbols of the unfinished document at which no separator starts */
    size_t documents, separators; /* met so far */
} Cutter;

/* Takes a separator as users type it, with \n, \t and \\. The draft must be empty. */
Status cutter_set_separator(Cutter *cutter, const char *separator, bool compose, Error *error);

/* With a visitor, hands over the documents from `first` on that a separator has ended so far. */
Status cutter_advance(Cutter *cutter, size_t first);

/* The text from `first` on is complete. Unless `whole`, separators cut it. */
Status cutter_finish(Cutter *cutter, size_t first, bool whole, Error *error);

#endif
