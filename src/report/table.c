#include "report/table.h"

#include <string.h>

#include "base/sizes.h"
#include "report/page.h"

void table_add(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&table->cells, format, arguments);
    va_end(arguments);
    buffer_append(&table->cells, "", 1);
}

/* The cell after `cell`, or the first after NULL; NULL past the last. */
static const char *next_cell(const Table *table, const char *cell) {
    if (table->cells.failed || table->cells.size == 0)
        return NULL;
    const char *next = cell ? cell + strlen(cell) + 1 : table->cells.data;
    return next < table->cells.data + table->cells.size ? next : NULL;
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static void release(Buffer *out, Table *table) {
    out->failed |= table->cells.failed;
    buffer_free(&table->cells);
}

void table_write_text(Buffer *out, Table *table) {
    int widths[TABLE_MAX_COLUMNS] = {0}, index = 0;
    for (const char *cell = NULL; (cell = next_cell(table, cell)); index++)
        widths[index % table->columns] = MAX(widths[index % table->columns], count_characters(cell));

    int spaces = 0; /* held back, so that no line ends in any */
    index = 0;
    for (const char *cell = NULL; (cell = next_cell(table, cell)); index++) {
        int column = index % table->columns, padding = widths[column] - count_characters(cell);
        spaces = column == 0 ? 0 : spaces + 2 + padding;
        if (cell[0]) {
            buffer_printf(out, "%*s%s", spaces, "", cell);
            spaces = 0;
        }
        if (column == 0)
            spaces = padding;
        if (column + 1 == table->columns)
            buffer_puts(out, "\n");
    }
    release(out, table);
}

void table_write_html(Buffer *page, Table *table) {
    buffer_puts(page, "<div class=\"scroll\"><table>\n");
    int index = 0;
    for (const char *cell = NULL; (cell = next_cell(table, cell)); index++) {
        buffer_puts(page, index % table->columns == 0 ? "<tr>" : "");
        page_element(page, index < table->columns ? "th" : "td", cell);
    }
    buffer_puts(page, "</table></div>\n");
    release(page, table);
}
