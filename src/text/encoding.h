/* The converter from a text's bytes to code points. */
#ifndef TEXT_ENCODING_H
#define TEXT_ENCODING_H

#include <iconv.h>
#include <stdbool.h>

#include "base/status.h"

typedef struct {
    iconv_t converter; /* writes uint32_t */
    char name[64];     /* as iconv spells it */
    bool wide;         /* an ASCII letter takes more than a byte, as in UTF-16 */
} Encoding;

/* NULL and "" are UTF-8. After a success, release the converter with iconv_close. */
Status encoding_open(Encoding *encoding, const char *name, Error *error);

#endif
