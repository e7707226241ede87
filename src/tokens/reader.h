/* The one reader of texts:  files -> bytes -> code points -> normal form -> draft ids. */
#ifndef TOKENS_READER_H
#define TOKENS_READER_H

#include "text/source.h"
#include "tokens/draft.h"

enum { READER_BLOCK = 1 << 15 }; /* bytes at a time */

/* Inputs on their way into one draft. The caller sets the first four fields, and zeroes the rest. */
typedef struct {
    TextOptions options;
    const char *validation_path; /* to pass over among other inputs; or NULL */
    const Notes *notes;
    Error *error;
    Draft *draft;
    Buffer file_ends;  /* size_t each: where each file ends in the draft */
    size_t note_count; /* about single files */
    struct Block *block;
} Reader;

/* Refuses options that no file could be read with. Close the reader even after a failure. */
Status reader_open(Reader *reader);
void reader_close(Reader *reader);

/* Appends the sources to the draft, and describes each in `inputs` unless that is NULL. A file that is not
 * text is an error if the user named it. In a folder it is skipped with a note, as are scrawl's own outputs.
 */
Status reader_append(Reader *reader, const TextSource *sources, int count, TextInput *inputs);

#endif
