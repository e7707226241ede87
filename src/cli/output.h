/* What the program prints. Results go to standard output through plain stdio, and main checks the
 * stream at the end. SIGPIPE is ignored, so a reader that leaves never kills a run. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "base/json.h"

/* For text that may hold a file's name or content: see base/printable.h. */
void print_safely(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

/* Prints `lead` and a message of the library safely on standard error, with its settings as flags. */
void print_message(const char *lead, const char *message);

/* Appends such a message. */
void spell_flags(Buffer *text, const char *message);

/* Prints each note safely on standard error, as "note: ...". */
extern const Notes printed_notes;

/* For a command that streams. A failed write is SCRAWL_IO_FAILED. A closed pipe is SCRAWL_STOPPED
 * with an empty message, which main turns into a quiet exit with status 0. */
Status flush_output(Error *error);

/* Prints the one object of --json, and releases it. NULL, as from a failed json_pack, is an error. */
Status print_json(json_t *object, Error *error);

#endif
