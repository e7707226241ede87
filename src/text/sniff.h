/* What the first bytes of a file say about it. */
#ifndef TEXT_SNIFF_H
#define TEXT_SNIFF_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name; /* "a PDF file"; NULL for plain text */
    const char *remedy;
} ContentKind;

/* The iconv name that a byte-order mark stands for, or NULL. */
const char *sniff_byte_order_mark(const char *head, size_t size);

/* In a `wide` encoding, such as UTF-16, zero bytes are no sign of a binary file. */
ContentKind sniff_kind(const char *head, size_t size, bool wide);

/* Pages and charts carry this comment near their start. */
#define SCRAWL_MARK "<!-- written by scrawl -->"

/* Whether it is one of scrawl's own pages, charts, tables, metrics, models or states. */
bool sniff_own_output(const char *head, size_t size);

/* Whether there are characters beyond ASCII, all of them in valid UTF-8. */
bool sniff_utf8(const char *head, size_t size);

/* Whether there is a byte from 0x80 to 0x9F: a control in Latin-1, but a quote or dash on Windows. */
bool sniff_windows_punctuation(const char *head, size_t size);

#endif
