/* A table of text, for a terminal or a page. Start with `Table table = {.columns = n};` and add cells row
 * by row. The first row is the heading; the first column is aligned left and the others right. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "base/buffer.h"

enum { TABLE_MAX_COLUMNS = 16 };

typedef struct {
    int columns;
    Buffer cells; /* each followed by a NUL */
} Table;

void table_add(Table *table, const char *format, ...) PRINTF_LIKE(2);

/* Both release the table. The text is as the cells gave it, control characters included. */
void table_write_text(Buffer *out, Table *table);
void table_write_html(Buffer *page, Table *table);

#endif
