#include "text/file_notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool is_among_first(FileNotes *notes, const char *words, bool skipped) {
    for (int i = 0; i < NOTE_KINDS; i++)
        if (!notes->kinds[i].words || strcmp(notes->kinds[i].words, words) == 0) {
            notes->kinds[i].words = words;
            notes->kinds[i].skipped = skipped;
            return ++notes->kinds[i].count <= NOTES_OF_A_KIND;
        }
    return true;
}

void file_note(FileNotes *notes, const char *kind, const char *format, ...) {
    char message[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (is_among_first(notes, kind, false))
        note(notes->notes, "%s", message);
}

void file_note_skipped(FileNotes *notes, const char *name, const char *reason) {
    if (is_among_first(notes, reason, true))
        note(notes->notes, "skipped %s: it is %s", name, reason);
}

void file_notes_sum_up(FileNotes *notes) {
    for (int i = 0; i < NOTE_KINDS; i++) {
        if (notes->kinds[i].count <= NOTES_OF_A_KIND)
            continue;
        size_t more = notes->kinds[i].count - NOTES_OF_A_KIND;
        if (notes->kinds[i].skipped)
            note(notes->notes, "skipped %zu more: each is %s", more, notes->kinds[i].words);
        else
            note(notes->notes, "%zu more file%s %s", more, more == 1 ? "" : "s", notes->kinds[i].words);
    }
    *notes = (FileNotes){.notes = notes->notes};
}
