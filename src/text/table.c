#include "text/table.h"

#include <csv.h>
#include <string.h>

#include "base/sizes.h"

#define DELIMITERS ",;\t|"

enum {
    NO_DELIMITER = 0xff, /* which UTF-8 never has */
    ROWS_SEARCHED = 12,  /* for the header, not counting empty ones */
    LONGEST_FEED = 512,
    STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL
};

typedef struct {
    Records *records;
    struct csv_parser parser;
    Buffer cells;         /* of the latest row, each followed by a NUL */
    size_t count, filled; /* its cells, and those that are not empty */
    size_t used;          /* its cells up to the last of those */
    bool row_ended;
} Table;

static void open_table(Table *table, Records *records, int delimiter) {
    *table = (Table){.records = records};
    csv_init(&table->parser, STRICT);
    csv_set_delim(&table->parser, (unsigned char)delimiter);
    csv_set_blk_size(&table->parser, 1 << 16);
}

static void close_table(Table *table) {
    csv_free(&table->parser);
    buffer_free(&table->cells);
}

static void add_cell(void *text, size_t size, void *context) {
    Table *table = context;
    buffer_append(&table->cells, size ? text : "", size);
    buffer_append(&table->cells, "", 1);
    table->count++;
    table->filled += size > 0;
    table->used = size ? table->count : table->used;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    ((Table *)context)->row_ended = true;
}

static const char *cell_after(const char *cell) {
    return cell + strlen(cell) + 1;
}

/* Parses up to the end of a line at most, so that no more than one row ends. */
static Status parse_some(Table *table, size_t *parsed) {
    Records *records = table->records;
    struct csv_parser *parser = &table->parser;
    const char *text = records->text.data + records->at;
    size_t size = MIN(records->text.size - records->at, LONGEST_FEED);
    const char *line_end = memchr(text, '\n', size);
    size = line_end ? (size_t)(line_end - text) + 1 : size;
    *parsed = csv_parse(parser, text, size, add_cell, end_row, table);
    if (*parsed < size && csv_error(parser) != CSV_EPARSE)
        return FAIL_NO_MEMORY(records->error, "a record");
    if (*parsed < size && parser->quoted)
        return FAIL_RECORD(records,
                           "a quoted cell is not closed, or goes on after its closing quote; put the "
                           "whole cell in quotes, and double each quote inside it");
    if (*parsed < size) { /* a quote within a bare cell, as in 12" single, can only be text */
        csv_set_opts(parser, CSV_REPALL_NL);
        *parsed += csv_parse(parser, text + *parsed, 1, add_cell, end_row, table);
        csv_set_opts(parser, STRICT);
    }
    records_take(records, *parsed);
    return SCRAWL_OK;
}

/* Reads the next row that is not empty. At the end of the file, no cell is filled. */
static Status next_row(Table *table) {
    Records *records = table->records;
    bool more = true;
    do {
        table->cells.size = table->count = table->filled = table->used = 0;
        table->row_ended = false;
        records->record_line = records->breaks + 1;
        for (size_t size = 0, parsed = 0; more && !table->row_ended; size += parsed) {
            TRY(records_check_size(records, size));
            TRY(records_want(records, 0));
            if ((more = records->at < records->text.size))
                TRY(parse_some(table, &parsed));
        }
        if (!more && csv_fini(&table->parser, add_cell, end_row, table) != 0)
            return FAIL_RECORD(records, "a quote opens and is never closed; close it, or delete the row");
    } while (more && !table->filled);
    return table->cells.failed ? FAIL_NO_MEMORY(records->error, "a record") : SCRAWL_OK;
}

/* How many cells of the row are named `field`. Those that are spelled exactly so hide the others. */
static size_t find_column(const Table *table, const char *field, size_t *column) {
    size_t found = 0;
    for (int exact = 1; exact >= 0 && !found; exact--) {
        const char *cell = table->cells.data;
        for (size_t i = 0; i < table->count; i++, cell = cell_after(cell))
            if ((exact ? strcmp(cell, field) == 0 : field_names_match(cell, field)) && !found++)
                *column = i;
    }
    return found;
}

/* A row of the head, as one delimiter cuts it. */
typedef struct {
    int delimiter;
    uint64_t line; /* 0: no row */
    size_t count, filled;
    bool named;  /* it has the field */
    bool spaced; /* a space follows a delimiter, as in prose */
    int alike;   /* rows straight after it with as many cells; negative if others follow those */
} Row;

static int read_head(const Buffer *head, int delimiter, const char *field, Row rows[ROWS_SEARCHED]) {
    Records records = {.name = "", .text = *head};
    Table table;
    open_table(&table, &records, delimiter);
    int count = 0;
    for (size_t at = 0, column; count < ROWS_SEARCHED && next_row(&table) == SCRAWL_OK && table.filled;
         at = records.at)
        rows[count++] =
            (Row){delimiter,
                  records.record_line,
                  table.count,
                  table.filled,
                  .named = field && find_column(&table, field, &column),
                  .spaced = memmem(head->data + at, records.at - at, (char[]){(char)delimiter, ' '}, 2)};
    close_table(&table);
    for (int i = count - 2; i >= 0; i--)
        rows[i].alike = rows[i].count != rows[i + 1].count ? -1
                        : rows[i + 1].alike < 0            ? -2
                                                           : rows[i + 1].alike + 1;
    return count;
}

/* A header has the field, if one is given. Otherwise it is as wide as the row below, and has no gap but one
 * for a column of row numbers. A title may say the field's name too, but it stands alone in its row. */
static Row find_header(const Buffer *head, const char *field) {
    Row best = {0};
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        Row rows[ROWS_SEARCHED], found = {0};
        for (int i = 0, count = read_head(head, *delimiter, field, rows); i < count && found.filled < 2;
             i++) {
            bool fits = field ? rows[i].named : rows[i].alike != -1 && rows[i].filled + 1 >= rows[i].count;
            if (fits && rows[i].filled > found.filled)
                found = rows[i];
        }
        bool wider = found.filled > best.filled || (found.filled == best.filled && found.count > best.count);
        bool rivals = found.filled > 1 && best.filled > 1 && found.line != best.line;
        if (rivals ? found.line < best.line : wider)
            best = found;
    }
    return best;
}

/* Opens a table at its header, and reads that. A single column needs no quotes around its commas. */
static Status read_header(Table *table, Records *records, Row header) {
    open_table(table, records, header.count > 1 ? header.delimiter : NO_DELIMITER);
    for (; records->breaks + 1 < header.line; records_take(records, 1))
        TRY(records_want(records, 0));
    return next_row(table);
}

bool table_names(const Buffer *head, Buffer *list) {
    enum { LONGEST_NAME = 40 };
    Row header = find_header(head, NULL);
    bool tabular = header.filled > 1 && header.alike > 1 && !header.spaced;
    Records records = {.name = "", .text = *head};
    Table table;
    if (read_header(&table, &records, header) == SCRAWL_OK) {
        const char *cell = table.cells.data;
        for (size_t i = 0, listed = 0; i < table.used; i++, cell = cell_after(cell)) {
            tabular &= strlen(cell) <= LONGEST_NAME;
            if (*cell)
                field_names_add(list, cell, listed++, table.filled);
        }
    }
    close_table(&table);
    return tabular;
}

static Status read_rows(Table *table, Buffer *header, const char *field, CellVisitor visit, void *context) {
    size_t columns = table->count, column = 0;
    if (find_column(table, field, &column) > 1)
        return FAIL_RECORD(table->records, "several columns are named '%s'; rename all but one",
                           printable(field).text);
    *header = table->cells;
    table->cells = (Buffer){0};
    for (;;) {
        TRY(next_row(table));
        if (!table->filled)
            return SCRAWL_OK;
        if (table->used > columns || table->count <= column)
            return FAIL_RECORD(
                table->records,
                "the row has %zu cell%s, and the header %zu; put quotes around a cell that holds "
                "a delimiter or a line break, or delete the row",
                table->count, table->count == 1 ? "" : "s", columns);
        if (table->count < columns && !table->records->short_rows++)
            table->records->first_short_line = table->records->record_line;
        const char *cell = table->cells.data;
        if (table->cells.size == header->size && memcmp(cell, header->data, header->size) == 0)
            continue;
        for (size_t i = 0; i < column; i++)
            cell = cell_after(cell);
        TRY(visit(context, cell, strlen(cell)));
    }
}

Status table_read_column(Records *records, const Buffer *head, const char *field, CellVisitor visit,
                         void *context) {
    Row header = find_header(head, field);
    Buffer names = {0};
    Status status;
    if (header.line) {
        Table table;
        status = read_header(&table, records, header);
        if (status == SCRAWL_OK)
            status = read_rows(&table, &names, field, visit, context);
        close_table(&table);
    } else {
        table_names(head, &names);
        status = FAIL(
            records->error, SCRAWL_BAD_INPUT,
            "%s has no column '%s'; `field` takes a name from the header of a table, and this one has %s",
            records->name, printable(field).text, names.size ? names.data : "none");
    }
    buffer_free(&names);
    return status;
}
