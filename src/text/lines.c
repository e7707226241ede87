#include "text/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"

Status lines_tidy(Draft *draft, size_t first, Error *error) {
    TRY(draft_append(draft, &(uint32_t){'\n'}, 1, error));
    size_t kept = first, end = draft->tokens.count;
    for (size_t line = first, next; line < end; line = next) {
        next = draft_next_line(draft, line, end);
        size_t visible = draft_visible_end(draft, line, next);
        if (visible == line)
            continue;
        kept = draft_move(draft, kept, line, draft->bytes ? next - 1 : visible);
        kept = draft_move(draft, kept, next - 1, next);
    }
    draft->tokens.count = kept;
    return SCRAWL_OK;
}

size_t lines_count(const Draft *draft, size_t first, size_t end) {
    size_t lines = 0;
    for (; first < end; first = draft_next_line(draft, first, end))
        lines++;
    return lines;
}

/* Lines taken out of the text. */
typedef struct {
    char *ids;
    size_t size; /* in bytes, like the starts */
    size_t *starts;
    size_t lines;
} Pile;

/* Each line of [first, end) joins the pile with probability 1 / piles, and the rest close up. A pile
 * without memory is only measured, and the text stays as it is. */
static void deal(Draft *draft, size_t first, size_t end, uint64_t stream, uint64_t piles, Pile *pile) {
    size_t width = (size_t)draft->tokens.id_bytes, kept = first;
    pile->size = pile->lines = 0;
    for (size_t line = first, next; line < end; line = next) {
        next = draft_next_line(draft, line, end);
        if (random_bits(stream, line - first) <= UINT64_MAX / piles) {
            if (pile->ids) {
                memcpy(pile->ids + pile->size, (char *)draft->tokens.ids + line * width,
                       (next - line) * width);
                pile->starts[pile->lines] = pile->size;
            }
            pile->size += (next - line) * width;
            pile->lines++;
        } else if (pile->ids) {
            kept = draft_move(draft, kept, line, next);
        }
    }
}

/* Fisher and Yates's shuffle, then the lines go back into the text from `to` on. */
static void lay_down(Draft *draft, size_t to, uint64_t stream, Pile *pile) {
    for (size_t left = pile->lines; left > 1; left--) {
        size_t other = random_bits(stream, left) % left, start = pile->starts[other];
        pile->starts[other] = pile->starts[left - 1];
        pile->starts[left - 1] = start;
    }
    size_t width = (size_t)draft->tokens.id_bytes;
    for (size_t i = 0; i < pile->lines; i++) {
        const char *id = pile->ids + pile->starts[i];
        if (i + 16 < pile->lines)
            __builtin_prefetch(pile->ids + pile->starts[i + 16]);
        do {
            char *place = (char *)draft->tokens.ids + to * width;
            place[0] = id[0];
            place[width - 1] = id[width - 1];
            id += width;
        } while (draft_symbol(draft, to++) != '\n');
    }
}

/* Dealing the lines into random piles and shuffling each pile gives a uniform shuffle (Rao, 1961;
 * Sandelius, 1962), and needs memory for one pile at a time. */
Status lines_shuffle(Draft *draft, size_t first, size_t end, Error *error) {
    size_t width = (size_t)draft->tokens.id_bytes;
    uint64_t stream = random_stream(0, "lines");
    /* Counted in characters, so that the order does not depend on the width of an id. */
    size_t whole = end - first + lines_count(draft, first, end) * sizeof(uint64_t);
    for (uint64_t piles = 1 + whole / MAX((end - first) / 3, 1 << 16); piles > 0; piles--) {
        Pile pile = {0};
        deal(draft, first, end, random_bits(stream, 2 * piles), piles, &pile);
        pile.ids = malloc(pile.size + 1);
        pile.starts = calloc(pile.lines + 1, sizeof *pile.starts);
        bool allocated = pile.ids && pile.starts;
        if (allocated) {
            deal(draft, first, end, random_bits(stream, 2 * piles), piles, &pile);
            end -= pile.size / width;
            lay_down(draft, end, random_bits(stream, 2 * piles + 1), &pile);
        }
        free(pile.ids);
        free(pile.starts);
        if (!allocated)
            return FAIL_NO_MEMORY(error, "shuffling the lines");
    }
    return SCRAWL_OK;
}
