#include "cli/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/printable.h"
#include "base/shell.h"
#include "cli/command.h"
#include "cli/progress.h"

void print_safely(FILE *stream, const char *format, ...) {
    Buffer text = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    printable_append(&safe, text.data, text.size);
    fputs(text.failed || safe.failed ? "scrawl: out of memory\n" : buffer_text(&safe), stream);
    buffer_free(&text);
    buffer_free(&safe);
}

static bool is_flag(const char *name) {
    for (int i = 0; commands[i]; i++) {
        Options options = options_of(commands[i]);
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
    progress_clear();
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
    Buffer text = {0};
    json_write(&text, object, JSON_INDENT(2));
    Status status = text.failed ? FAIL_NO_MEMORY(error, "the JSON result") : SCRAWL_OK;
    if (status == SCRAWL_OK)
        puts(text.data);
    buffer_free(&text);
    return status;
}
