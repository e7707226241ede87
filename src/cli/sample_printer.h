/* Shows samples as they are written, or gathers them for --json. */
#ifndef CLI_SAMPLE_PRINTER_H
#define CLI_SAMPLE_PRINTER_H

#include "base/buffer.h"
#include "cli/output.h"

typedef struct {
    json_t *samples;       /* an array that takes the samples; NULL prints them */
    bool terminal;         /* escape control characters; elsewhere the bytes go out unchanged */
    bool end_lines;        /* end each sample with a newline */
    const char *separator; /* a line between two samples, or "" */

    Buffer held;  /* the sample so far for JSON; on a terminal, the start of a character */
    bool between; /* a sample has ended, and the next has not begun */
    bool after_newline;
    double flushed_at;
    Error failure; /* why the printer asked to stop */
} SamplePrinter;

/* A scrawl_sample_callback, whose context is a SamplePrinter. */
int sample_printer_write(void *context, const char *piece, size_t size);

#endif
