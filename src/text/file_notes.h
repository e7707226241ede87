/* Notes about single files. A folder of a thousand should not fill the screen, nor hide the one that matters:
 * so the first few of every kind are shown, and the rest of that kind are counted. */
#ifndef TEXT_FILE_NOTES_H
#define TEXT_FILE_NOTES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

enum { NOTES_OF_A_KIND = 10, NOTE_KINDS = 32 };

/* The caller sets the first field, and zeroes the rest. */
typedef struct {
    const Notes *notes;
    struct {
        const char *words; /* a string constant */
        bool skipped;
        size_t count;
    } kinds[NOTE_KINDS];
} FileNotes;

/* `kind` ends the sentence "12 more files ...". */
void file_note(FileNotes *notes, const char *kind, const char *format, ...) PRINTF_LIKE(3);

/* `reason` ends the sentence "it is ...". */
void file_note_skipped(FileNotes *notes, const char *name, const char *reason);

/* Says how many of each kind were not shown, and starts afresh. */
void file_notes_sum_up(FileNotes *notes);

#endif
