#ifndef TESTS_FORMATS_RESEAL_H
#define TESTS_FORMATS_RESEAL_H

#include <stddef.h>

/* Makes an edited file's header length and checksum right again, as docs/formats.md defines them, so
 * that the reader goes on to what was edited. Does what it can for any bytes. */
void reseal(char *file, size_t size);

#endif
