/* Shows samples as they are written, or gathers them for --json. */
#ifndef CLI_SAMPLE_PRINTER_H
#define CLI_SAMPLE_PRINTER_H

#include <signal.h>

#include "cli/output.h"
#include "scrawl.h"

typedef struct {
    json_t *samples;       /* an array that takes the samples; NULL prints them */
    bool terminal;         /* escape control characters; elsewhere the bytes go out unchanged */
    bool end_lines;        /* end each sample with a newline */
    const char *separator; /* a line between two samples, or "" */
    const volatile sig_atomic_t *interrupted; /* if not NULL: once this is set, the sample ends */

    Buffer held;  /* the sample so far, for JSON; the owner frees it */
    bool between; /* a sample has ended, and the next has not begun */
    bool after_newline;
    double flushed_at;
    Error failure; /* why the printer asked to stop */
} SamplePrinter;

/* Prints the samples of a prompt. A NULL prompt goes on from the last sample. */
Status print_samples(scrawl_sampler *sampler, const char *prompt, SamplePrinter *printer, Error *error);

#endif
