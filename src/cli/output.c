#include "cli/output.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include "base/printable.h"
#include "base/shell.h"
#include "cli/options.h"

void print_safely(FILE *stream, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    Buffer safe = {.failed = size < 0};
    if (size >= 0) {
        printable_append(&safe, text, (size_t)size);
        free(text);
    }
    fputs(safe.failed ? "scrawl: out of memory\n" : buffer_text(&safe), stream);
    buffer_free(&safe);
}

static bool is_flag(const char *name) {
    for (int i = 0; command_at(i); i++) {
        Options options;
        options_list(command_at(i), &options);
        if (options_find(&options, name, strlen(name)))
            return true;
    }
    return false;
}

void spell_flags(Buffer *text, const char *message) {
    shell_flags(text, message, is_flag);
}

void print_message(const char *lead, const char *message) {
    Buffer text = {0};
    spell_flags(&text, message);
    print_safely(stderr, "%s: %s\n", lead, text.failed ? message : buffer_text(&text));
    buffer_free(&text);
}

static void print_note(void *context, const char *message) {
    (void)context;
    print_message("note", message);
}

const Notes printed_notes = {.write = print_note};

Status flush_output(Error *error) {
    int reason = fflush(stdout) == 0 ? 0 : errno;
    if (!reason && !ferror(stdout))
        return SCRAWL_OK;
    /* Of a write that failed earlier, stdio keeps the fact but not the reason. */
    struct stat output;
    bool is_pipe =
        fstat(fileno(stdout), &output) == 0 && (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
    if (reason == EPIPE || (!reason && is_pipe))
        return FAIL(error, SCRAWL_STOPPED, "%s", "");
    return FAIL(error, SCRAWL_IO_FAILED,
                "cannot write to standard output: %s; free some space or send it elsewhere",
                reason ? strerror(reason) : "a write failed");
}

Status print_json(json_t *object, Error *error) {
    char *text = object ? json_dumps(object, JSON_INDENT(2)) : NULL;
    json_decref(object);
    if (!text)
        return FAIL_NO_MEMORY(error, "the JSON result");
    puts(text);
    free(text);
    return SCRAWL_OK;
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_bytes(const char *text, size_t size) {
    Buffer valid = {0};
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t symbol;
        utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &symbol);
        if (length > 0)
            buffer_append(&valid, text + at, (size_t)length);
        else
            buffer_puts(&valid, "\xEF\xBF\xBD");
        at += length > 0 ? (size_t)length : 1;
    }
    json_t *string = valid.failed ? NULL : json_stringn(buffer_text(&valid), valid.size);
    buffer_free(&valid);
    return string;
}

json_t *json_text(const char *text) {
    return json_bytes(text, strlen(text));
}

void json_add(json_t **container, const char *key, json_t *item) {
    if ((key ? json_object_set_new(*container, key, item) : json_array_append_new(*container, item)) != 0) {
        json_decref(*container);
        *container = NULL;
    }
}
