#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/sizes.h"

/* Makes room for `more` bytes and the NUL after them. */
static bool reserve(Buffer *buffer, size_t more) {
    size_t needed = size_add(buffer->size, size_add(more, 1));
    if (!buffer->failed && needed > buffer->capacity) {
        size_t capacity = MAX(needed, size_add(buffer->capacity, buffer->capacity / 2 + 64));
        char *data = capacity < PTRDIFF_MAX ? realloc(buffer->data, capacity) : NULL;
        buffer->failed = !data;
        if (data) {
            buffer->data = data;
            buffer->capacity = capacity;
        }
    }
    return !buffer->failed;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (!reserve(buffer, size))
        return;
    if (size)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_puts(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    locale_t previous = c_locale_enter();
    va_list measured;
    va_copy(measured, arguments);
    int length = previous ? vsnprintf(NULL, 0, format, measured) : -1;
    va_end(measured);
    if (reserve(buffer, length < 0 ? SIZE_MAX : (size_t)length)) {
        vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, arguments);
        buffer->size += (size_t)length;
    }
    c_locale_leave(previous);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
