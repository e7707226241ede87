#ifndef TEXT_OPTIONS_H
#define TEXT_OPTIONS_H

#include <stdbool.h>

/* How the bytes of an input become characters. Zeroed, it reads UTF-8. */
typedef struct {
    const char *encoding;  /* an iconv name; NULL or "" is UTF-8. A byte-order mark overrules it. */
    bool bytes;            /* take every byte as it is */
    bool keep_boilerplate; /* of Project Gutenberg */
    bool lines;            /* each line is one example: blank lines go, and the last one is ended */
} TextOptions;

#endif
