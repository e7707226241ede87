/* A book stands between marker lines, whose wording has changed over the years:
 *
 *   *** START OF THE PROJECT GUTENBERG EBOOK ... ***       *** END OF THE PROJECT GUTENBERG EBOOK ... ***
 *   ***START OF THIS PROJECT GUTENBERG EBOOK ...***        End of Project Gutenberg's ...
 *   *END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*        End of the Project Gutenberg Etext of ...
 *
 * Nothing is dropped from a text without such a line. */
#include "tokens/boilerplate.h"

#include "base/sizes.h"

enum {
    LONGEST_PART = 40000, /* characters in a header or licence: twice the longest licence */
    SCRAP = 1000          /* less than this between boilerplate and the file's edge belongs to it */
};

typedef enum { MARKER_NONE, MARKER_START, MARKER_END, MARKER_END_IN_WORDS } Marker;

static size_t next_line(const Draft *draft, size_t at) {
    return draft_next_line(draft, at, draft->tokens.count);
}

/* Compares with capitals, whatever the text's case, spaces and asterisks. */
static bool reads(const Draft *draft, size_t at, const char *capitals) {
    for (size_t end = MIN(draft->tokens.count, at + 200); *capitals && at < end; at++) {
        uint32_t symbol = draft_symbol(draft, at);
        if (symbol == ' ' || symbol == '*')
            continue;
        if ((symbol >= 'a' && symbol <= 'z' ? symbol - 'a' + 'A' : symbol) != (uint32_t)*capitals++)
            return false;
    }
    return !*capitals;
}

static bool mentions(const Draft *draft, size_t line, const char *capitals) {
    for (size_t end = next_line(draft, line); line < end; line++)
        if (reads(draft, line, capitals))
            return true;
    return false;
}

static Marker marker_at(const Draft *draft, size_t line) {
    static const struct {
        const char *capitals;
        Marker starred, bare;
    } wordings[] = {
        {"STARTOFTHEPROJECTGUTENBERG", MARKER_START, MARKER_NONE},
        {"STARTOFTHISPROJECTGUTENBERG", MARKER_START, MARKER_NONE},
        {"STARTOFPROJECTGUTENBERG", MARKER_START, MARKER_NONE},
        {"ENDTHESMALLPRINT", MARKER_START, MARKER_NONE},
        {"ENDOFTHEPROJECTGUTENBERG", MARKER_END, MARKER_END_IN_WORDS},
        {"ENDOFTHISPROJECTGUTENBERG", MARKER_END, MARKER_END_IN_WORDS},
        {"ENDOFPROJECTGUTENBERG", MARKER_END, MARKER_END_IN_WORDS},
        {"ENDEDIESESPROJEKTGUTENBERG", MARKER_END_IN_WORDS, MARKER_END_IN_WORDS},
        {"STARTTHESMALLPRINT", MARKER_END_IN_WORDS, MARKER_NONE},
    };
    while (line + 1 < draft->tokens.count && draft_symbol(draft, line) == ' ')
        line++;
    uint32_t opening = draft_symbol(draft, line);
    for (size_t i = 0; (opening == '*' || opening == 'E') && i < COUNT_OF(wordings); i++)
        if (reads(draft, line, wordings[i].capitals))
            return opening == '*' ? wordings[i].starred : wordings[i].bare;
    return MARKER_NONE;
}

/* The last visible character of a line, or 0 if it is blank. */
static uint32_t last_visible(const Draft *draft, size_t line) {
    size_t at = draft_visible_end(draft, line, next_line(draft, line));
    return at > line ? draft_symbol(draft, at - 1) : 0;
}

static size_t skip_blank_lines(const Draft *draft, size_t line) {
    while (line < draft->tokens.count && !last_visible(draft, line))
        line = next_line(draft, line);
    return line;
}

/* Where the text before `line` ends, without its blank lines. */
static size_t trim_blank_lines(const Draft *draft, size_t from, size_t line) {
    size_t at = draft_visible_end(draft, from, line);
    return at > from ? draft_next_line(draft, at, line) : from;
}

/* A long title carries the closing asterisks on to the next line. */
static size_t after_marker(const Draft *draft, size_t line) {
    size_t next = next_line(draft, line);
    if (last_visible(draft, line) != '*' && last_visible(draft, next) == '*')
        next = next_line(draft, next);
    return skip_blank_lines(draft, next);
}

/* A header opens by naming the project. What stands well before that is some other text. */
static size_t header_start(const Draft *draft, size_t from, size_t marker) {
    bool near_edge = marker - from <= LONGEST_PART;
    size_t line = near_edge ? from : draft_next_line(draft, marker - LONGEST_PART, marker);
    while (line < marker && !mentions(draft, line, "PROJECTGUTENBERG"))
        line = next_line(draft, line);
    return line - from < SCRAP || (line == marker && near_edge) ? from : line;
}

/* A licence runs to its well-known last line, to the next book, or to the end of the file. */
static size_t licence_end(const Draft *draft, size_t marker) {
    for (size_t line = marker; line < draft->tokens.count; line = next_line(draft, line)) {
        if (line - marker > LONGEST_PART)
            return after_marker(draft, marker);
        if (marker_at(draft, line) == MARKER_START)
            return line;
        if (mentions(draft, line, "HEARABOUTNEWEBOOKS")) {
            size_t rest = skip_blank_lines(draft, next_line(draft, line));
            return draft->tokens.count - rest < SCRAP ? draft->tokens.count : rest;
        }
    }
    return draft->tokens.count;
}

bool boilerplate_present(const Draft *draft, size_t first) {
    for (size_t line = first; line < draft->tokens.count; line = next_line(draft, line)) {
        Marker marker = marker_at(draft, line);
        if (marker == MARKER_START || marker == MARKER_END)
            return true;
    }
    return false;
}

size_t boilerplate_drop(Draft *draft, size_t first) {
    size_t kept = first, from = first; /* [first, kept) is final, and [from, line) may yet be kept */
    bool in_book = false;
    for (size_t line = first; line < draft->tokens.count;) {
        Marker marker = marker_at(draft, line);
        if (marker == MARKER_START) {
            size_t book = after_marker(draft, line);
            /* With no book after it, the marker closes small print that came last. */
            size_t header = book < draft->tokens.count ? header_start(draft, from, line) : line;
            kept = draft_move(draft, kept, from, header);
            from = line = book;
            in_book = true;
        } else if (marker == MARKER_END || (marker == MARKER_END_IN_WORDS && in_book)) {
            kept = draft_move(draft, kept, from, trim_blank_lines(draft, from, line));
            from = line = licence_end(draft, line);
            in_book = false;
        } else {
            line = next_line(draft, line);
        }
    }
    draft->tokens.count = draft_move(draft, kept, from, draft->tokens.count);
    return from - kept;
}
