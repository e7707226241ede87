#include "text/normalize.h"

#include <string.h>
#include <utf8proc.h>

#include "base/symbol.h"

enum { FIRST_MARK = 0x300, BYTE_ORDER_MARK = 0xfeff, PLAIN_RUN = 16 };

/* Whether a character can merge with, or change places with, the one before it: marks, Hangul
 * vowels and finals, and two Kirat Rai vowels that Unicode files as letters. */
static bool joins_previous(uint32_t point, const utf8proc_property_t *property) {
    return property->category == UTF8PROC_CATEGORY_MN || property->category == UTF8PROC_CATEGORY_MC ||
           (point >= 0x1161 && point <= 0x1175) || (point >= 0x11a8 && point <= 0x11c2) || point == 0x16d67 ||
           point == 0x16d68;
}

static bool decomposes(const utf8proc_property_t *property) {
    return property->decomp_seqindex != UINT16_MAX && !property->decomp_type;
}

static size_t compose(const uint32_t *cluster, int count, uint32_t *normal) {
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    char text[CLUSTER_MAX * SYMBOL_MAX_BYTES];
    ssize_t size = 0;
    for (int i = 0; i < count; i++)
        size += symbol_spell(cluster[i], false, text + size);
    /* Neither call can fail: the code points are valid, and there is room for any decomposition. */
    ssize_t length = utf8proc_decompose((uint8_t *)text, size, (int32_t *)normal, NORMAL_ROOM(0), nfc);
    return (size_t)utf8proc_normalize_utf32((int32_t *)normal, length, nfc);
}

size_t normalize_finish(Normalizer *normalizer, uint32_t *normal) {
    int held = normalizer->held;
    normalizer->held = 0;
    if (held == 1 && normalizer->composed) {
        normal[0] = normalizer->cluster[0];
        return 1;
    }
    return held ? compose(normalizer->cluster, held, normal) : 0;
}

/* Takes any one code point, and returns how many it released. */
static size_t take(Normalizer *normalizer, uint32_t point, uint32_t *normal) {
    bool second_of_crlf = point == '\n' && normalizer->after_cr;
    normalizer->after_cr = point == '\r';
    normalizer->zeros += point == 0;
    if (second_of_crlf || point == 0 || point == BYTE_ORDER_MARK)
        return 0;
    if (point == '\r')
        point = '\n';
    normalizer->line_ends += point == '\n';

    const utf8proc_property_t *property = point < FIRST_MARK ? NULL : utf8proc_get_property((int32_t)point);
    bool joins = property && joins_previous(point, property);
    size_t released = joins && normalizer->held < CLUSTER_MAX ? 0 : normalize_finish(normalizer, normal);
    normalizer->cluster[normalizer->held++] = point;
    normalizer->composed = !joins && !(property && decomposes(property));
    return released;
}

static bool within(uint32_t point, uint32_t first, uint32_t last) {
    return point - first <= last - first;
}

/* In NFC, and never joined to what comes before: ASCII and Latin; Greek and Cyrillic; Chinese and Korean. */
static inline bool is_plain(uint32_t point) {
    uint32_t hits = within(point, 1, FIRST_MARK - 1) + within(point, 0x388, 0x482) +
                    within(point, 0x4e00, 0x9fff) + within(point, 0xac00, 0xd7a3);
    return hits - (point == '\r');
}

/* How many of the first code points are plain. Adds up their newlines. */
static size_t plain_length(const uint32_t *points, size_t count, uint64_t *line_ends) {
    size_t length = 0;
    for (; length + PLAIN_RUN <= count && is_plain(points[length]); length += PLAIN_RUN) {
        uint32_t plain = 0, newlines = 0;
        for (size_t i = 0; i < PLAIN_RUN; i++) { /* no branch, so the compiler makes it vector code */
            plain += is_plain(points[length + i]);
            newlines += points[length + i] == '\n';
        }
        if (plain < PLAIN_RUN)
            break;
        *line_ends += newlines;
    }
    for (; length < count && is_plain(points[length]); length++)
        *line_ends += points[length] == '\n';
    return length;
}

size_t normalize(Normalizer *normalizer, const uint32_t *points, size_t count, uint32_t *normal) {
    size_t written = 0;
    for (size_t i = 0; i < count;) {
        bool plain = is_plain(points[i]) && !normalizer->after_cr;
        written += take(normalizer, points[i++], normal + written);
        size_t run = plain ? plain_length(points + i, count - i, &normalizer->line_ends) : 0;
        if (!run)
            continue;
        /* The fast path: a plain run passes unchanged, but its last character may yet get an accent. */
        memcpy(normal + written, points + i - 1, run * sizeof *points);
        written += run;
        i += run;
        normalizer->cluster[0] = points[i - 1];
    }
    return written;
}
