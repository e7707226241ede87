/* CSV and TSV as spreadsheets save them: with commas, semicolons, tabs or bars between the cells, and perhaps
 * a title and empty rows above the header. `head` is the first block of the file. */
#ifndef TEXT_TABLE_H
#define TEXT_TABLE_H

#include "text/records.h"

/* Lists the names in the row that is most like a header. Returns whether the rows below it show that this is
 * a table, and not prose with commas. */
bool table_names(const Buffer *head, Buffer *list);

typedef Status (*CellVisitor)(void *context, const char *text, size_t size);

/* Visits the column named `field` in each row below the header. Empty rows and repeats of the header, which
 * `cat` leaves, are passed over. */
Status table_read_column(Records *records, const Buffer *head, const char *field, CellVisitor visit,
                         void *context);

#endif
