/* Users' text stays text: in HTML and SVG, and in a spreadsheet. */
#ifndef REPORT_ESCAPE_H
#define REPORT_ESCAPE_H

#include "base/buffer.h"

/* Safe between tags and in a quoted attribute. Control characters but tab and newline become their
 * Unicode pictures, and bytes that are not UTF-8 become U+FFFD, so the result is valid XML too. */
void escape_html(Buffer *out, const char *text);
void escape_html_bytes(Buffer *out, const char *text, size_t size);

/* One CSV cell (RFC 4180), without its separator. Text that a spreadsheet would run as a formula gets
 * a leading apostrophe, so write numbers with buffer_printf instead. */
void escape_csv(Buffer *out, const char *text);

#endif
