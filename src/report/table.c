#include "report/table.h"

#include <string.h>

#include "base/sizes.h"
#include "report/page.h"

typedef struct {
    const char *text; /* NULL before the first */
    int size, row, column;
} Cell;

static bool next_cell(const Buffer *table, Cell *cell) {
    if (!cell->text)
        cell->text = table->failed ? "" : buffer_text(table);
    else if (cell->text[cell->size] == '\t')
        *cell = (Cell){cell->text + cell->size + 1, 0, cell->row, cell->column + 1};
    else
        *cell = (Cell){cell->text + cell->size + 1, 0, cell->row + 1, 0};
    cell->size = (int)strcspn(cell->text, "\t\n");
    return cell->text[cell->size] != '\0';
}

static int count_characters(Cell cell) {
    int count = 0;
    for (int i = 0; i < cell.size; i++)
        count += (cell.text[i] & 0xC0) != 0x80;
    return count;
}

void table_write_text(Buffer *out, Buffer table) {
    int widths[TABLE_MAX_COLUMNS] = {0};
    for (Cell cell = {0}; next_cell(&table, &cell);)
        widths[cell.column] = MAX(widths[cell.column], count_characters(cell));
    for (Cell cell = {0}; next_cell(&table, &cell);) {
        int padding = widths[cell.column] - count_characters(cell);
        buffer_printf(out, "%*s%.*s%*s%s", cell.column ? 2 + padding : 0, "", cell.size, cell.text,
                      cell.column ? 0 : padding, "", cell.text[cell.size] == '\n' ? "\n" : "");
    }
    out->failed |= table.failed;
    buffer_free(&table);
}

void table_write_html(Buffer *page, Buffer table) {
    buffer_puts(page, "<div class=\"scroll\"><table>\n");
    for (Cell cell = {0}; next_cell(&table, &cell);) {
        buffer_puts(page, cell.column == 0 ? "<tr>" : "");
        page_printf(page, cell.row == 0 ? "th" : "td", "%.*s", cell.size, cell.text);
    }
    buffer_puts(page, "</table></div>\n");
    page->failed |= table.failed;
    buffer_free(&table);
}
