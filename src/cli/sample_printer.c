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

/* The library splits no character between two pieces, so each can be judged alone. */
static Status show_on_terminal(const char *piece, size_t size, Error *error) {
    Buffer safe = {0};
    printable_append(&safe, piece, size);
    fputs(buffer_text(&safe), stdout);
    bool failed = safe.failed;
    buffer_free(&safe);
    return failed ? FAIL_NO_MEMORY(error, "the sample") : SCRAWL_OK;
}

static Status show(SamplePrinter *printer, const char *piece, size_t size, Error *error) {
    if (printer->between)
        fputs(printer->separator, stdout);
    printer->between = !piece;
    if (piece && printer->terminal)
        TRY(show_on_terminal(piece, size, error));
    else if (piece)
        fwrite(piece, 1, size, stdout);
    if (!piece && printer->end_lines && !printer->after_newline)
        putchar('\n');
    printer->after_newline = piece && piece[size - 1] == '\n';

    double now = clock_seconds();
    if (piece && now - printer->flushed_at < FLUSH_SECONDS)
        return SCRAWL_OK;
    printer->flushed_at = now;
    return flush_output(error);
}

static int take_piece(void *context, const char *piece, size_t size) {
    SamplePrinter *printer = context;
    Status status = (printer->samples ? gather : show)(printer, piece, size, &printer->failure);
    return status != SCRAWL_OK || (printer->interrupted && *printer->interrupted);
}

Status print_samples(scrawl_sampler *sampler, const char *prompt, SamplePrinter *printer, Error *error) {
    printer->between = false;
    printer->failure.status = SCRAWL_OK;
    Status status = prompt ? scrawl_sample_stream(sampler, prompt, take_piece, printer, error)
                           : scrawl_sample_more(sampler, take_piece, printer, error);
    if (status != SCRAWL_STOPPED)
        return status;
    if (printer->failure.status == SCRAWL_OK && !printer->between) /* it was interrupted */
        take_piece(printer, NULL, 0);
    *error = printer->failure;
    return error->status;
}
