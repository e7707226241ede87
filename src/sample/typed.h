/* From what a user types or saves to a prompt or stop text that a model can read. */
#ifndef SAMPLE_TYPED_H
#define SAMPLE_TYPED_H

#include "sample/streams.h"

/* Appends `typed` as respell does. With `escape`, \n, \t and \\ are read as in C. Without it, a \n or \t that
 * the model's text never had gets a note. */
Status typed_read(Sampler *sampler, const char *typed, const char *what, bool escape, const Notes *notes,
                  Buffer *text, Error *error);

/* Appends the text of a file, without the line break that editors put at its end. */
Status typed_read_file(const Tokenizer *tokenizer, const char *path, const char *encoding, const Notes *notes,
                       Buffer *text, Error *error);

#endif
