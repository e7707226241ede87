/* Bytes or text that grow at the end. A zeroed Buffer is empty and ready. Like a stream, it
 * remembers a failure and ignores later appends, so a writer checks `failed` once. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct {
    char *data; /* NULL until the first append; then always followed by a NUL */
    size_t size, capacity;
    bool failed; /* memory ran out */
} Buffer;

void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_puts(Buffer *buffer, const char *text);

/* Numbers are written alike in every locale. */
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments);

/* The content as a string: "" for an empty buffer. */
const char *buffer_text(const Buffer *buffer);

/* Releases the memory, and leaves the buffer empty. */
void buffer_free(Buffer *buffer);

#endif
