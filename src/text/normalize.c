#include "text/normalize.h"

#include <utf8proc.h>

#include "text/vocabulary.h"

enum { FIRST_MARK = 0x300, BYTE_ORDER_MARK = 0xfeff };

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
    if (second_of_crlf || point == BYTE_ORDER_MARK)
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

/* ASCII and accented Latin letters: in NFC, and never joined to what comes before. */
static bool is_plain(uint32_t point) {
    return point < FIRST_MARK && point != '\r';
}

size_t normalize(Normalizer *normalizer, const uint32_t *points, size_t count, uint32_t *normal) {
    size_t written = 0;
    for (size_t i = 0; i < count;) {
        written += take(normalizer, points[i++], normal + written);
        if (!normalizer->held || !normalizer->composed || normalizer->after_cr)
            continue;
        /* The fast path: in a plain run, each character releases the one before it unchanged. */
        uint32_t held = normalizer->cluster[0];
        uint64_t line_ends = 0;
        for (; i < count && is_plain(points[i]); i++) {
            normal[written++] = held;
            held = points[i];
            line_ends += held == '\n';
        }
        normalizer->cluster[0] = held;
        normalizer->line_ends += line_ends;
    }
    return written;
}
