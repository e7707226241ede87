/* From bytes to code points, a block at a time. */
#ifndef TEXT_ENCODING_H
#define TEXT_ENCODING_H

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    bool converts; /* through iconv; otherwise the bytes are UTF-8 */
    iconv_t converter;
} Encoding;

typedef struct {
    size_t taken, written;
    bool invalid; /* the byte after those taken starts no character */
} Decoded;

/* NULL and "" are UTF-8. */
Status encoding_open(Encoding *encoding, const char *name, Error *error);
void encoding_close(Encoding *encoding);

/* Whether ASCII letters take more than a byte, as in UTF-16. Ask before decoding anything. */
bool encoding_is_wide(Encoding *encoding);

/* Decodes until `room` is used up, or the bytes end, or only a part of a character is left. No bytes
 * at all mark the end of the text, which releases a letter held back for a possible accent. */
Decoded encoding_decode(Encoding *encoding, char *bytes, size_t size, uint32_t *points, size_t room);

#endif
