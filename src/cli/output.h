/* What the program prints. Results go to standard output through plain stdio, and main checks the
 * stream at the end. SIGPIPE is ignored, so a reader that leaves never kills a run. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

#include "base/buffer.h"

/* Formats text that may hold a file's name or content. Control characters other than newline and
 * tab, and bytes that are not UTF-8, are shown as escapes, so they cannot drive the terminal. */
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

/* For json_pack's "o": a number, or null where it is not finite. */
json_t *json_finite(double value);

/* For json_pack's "o": a string, with U+FFFD for each byte that is not UTF-8. */
json_t *json_text(const char *text);
json_t *json_bytes(const char *text, size_t size);

/* Adds `item` to an object under `key`, or to an array if that is NULL, and takes it over. A failure releases
 * the container and leaves NULL in its place, which fails the last json_pack. */
void json_add(json_t **container, const char *key, json_t *item);

#endif
