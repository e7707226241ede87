#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

/* Formats into a copy first, so that a message may quote the one it replaces. */
void error_set(Error *error, Status status, const char *format, ...) {
    if (!error)
        return;
    Error made = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

void note(const Notes *notes, const char *format, ...) {
    if (!notes || !notes->write)
        return;
    char message[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    notes->write(notes->context, message);
}
