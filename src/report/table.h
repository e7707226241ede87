/* A table is lines of text with tabs between the cells, so a cell of users' text goes through printable().
 * The first line is the heading; the first column is aligned left and the others right. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "base/buffer.h"

enum { TABLE_MAX_COLUMNS = 16 };

/* For a terminal and for a page. Both release the table. */
void table_write_text(Buffer *out, Buffer table);
void table_write_html(Buffer *page, Buffer table);

#endif
