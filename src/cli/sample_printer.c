#include "cli/sample_printer.h"

#include "base/clock.h"
#include "base/printable.h"

/* Often enough to look continuous, without a system call for each character. */
#define FLUSH_SECONDS 0.02

static Status gather(SamplePrinter *printer, const char *piece, size_t size, Error *error) {
    Buffer *held = &printer->held;
    if (piece)
        buffer_append(held, piece, size);
    if (held->failed ||
        (!piece && json_array_append_new(printer->samples, json_bytes(buffer_text(held), held->size))))
        return FAIL_NO_MEMORY(error, "the samples");
    if (!piece)
        buffer_free(held);
    return SCRAWL_OK;
}

/* Whether the text stops within a UTF-8 character, as that of a model of bytes can. A first byte
 * 110xxxxx promises one more byte, 1110xxxx two and 11110xxx three; those look like 10xxxxxx. */
static bool stops_within_character(const Buffer *text) {
    for (size_t tail = 0; tail < 3 && tail < text->size; tail++) {
        unsigned char byte = (unsigned char)text->data[text->size - 1 - tail];
        if ((byte & 0xC0) != 0x80)
            return tail < (size_t)(byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    }
    return false;
}

static Status show_on_terminal(Buffer *held, const char *piece, size_t size, Error *error) {
    if (piece)
        buffer_append(held, piece, size);
    if (piece && stops_within_character(held))
        return SCRAWL_OK;
    Buffer safe = {0};
    printable_append(&safe, buffer_text(held), held->size);
    fputs(buffer_text(&safe), stdout);
    bool failed = held->failed || safe.failed;
    buffer_free(&safe);
    buffer_free(held);
    return failed ? FAIL_NO_MEMORY(error, "the sample") : SCRAWL_OK;
}

static Status show(SamplePrinter *printer, const char *piece, size_t size, Error *error) {
    if (printer->between)
        fputs(printer->separator, stdout);
    printer->between = !piece;
    if (printer->terminal)
        TRY(show_on_terminal(&printer->held, piece, size, error));
    else if (piece)
        fwrite(piece, 1, size, stdout);
    if (!piece && printer->end_lines && !printer->after_newline)
        putchar('\n');
    printer->after_newline = piece && piece[size - 1] == '\n';

    double now = clock_seconds();
    if (now - printer->flushed_at < FLUSH_SECONDS)
        return SCRAWL_OK;
    printer->flushed_at = now;
    return flush_output(error);
}

int sample_printer_write(void *context, const char *piece, size_t size) {
    SamplePrinter *printer = context;
    return (printer->samples ? gather : show)(printer, piece, size, &printer->failure) != SCRAWL_OK;
}
