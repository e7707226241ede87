#include "text/normalize.h"

#include <utf8proc.h>

#include "base/symbol.h"

enum { FIRST_MARK = 0x300, BYTE_ORDER_MARK = 0xfeff };

/* Whether a character can merge with, or change places with, the one before it: marks, Hangul
 * vowels and finals, and two Kirat Rai vowels that Unicode files as letters. utf8proc does not
 * stream, so the text is cut before every other character. */
static bool joins_previous(uint32_t point, utf8proc_category_t category) {
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
           (point >= 0x1161 && point <= 0x1175) || (point >= 0x11a8 && point <= 0x11c2) || point == 0x16d67 ||
           point == 0x16d68;
}

size_t normalize_finish(Normalizer *normalizer, uint32_t *normal) {
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    if (normalizer->settled) {
        normal[0] = normalizer->cluster[0];
        normalizer->held = 0;
        normalizer->settled = false;
        return 1;
    }
    char text[CLUSTER_MAX * SYMBOL_MAX_BYTES];
    utf8proc_ssize_t size = 0;
    for (int i = 0; i < normalizer->held; i++)
        size += symbol_spell(normalizer->cluster[i], false, text + size);
    normalizer->held = 0;
    if (size == 0)
        return 0;
    /* Neither call can fail: the code points are valid, and there is room for any decomposition. */
    size = utf8proc_decompose((uint8_t *)text, size, (int32_t *)normal, NORMAL_ROOM(0), nfc);
    return (size_t)utf8proc_normalize_utf32((int32_t *)normal, size, nfc);
}

size_t normalize(Normalizer *restrict normalizer, const uint32_t *points, size_t count,
                 uint32_t *restrict normal) {
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = points[i];
        bool after_cr = normalizer->after_cr, joins = false, settled = true;
        normalizer->after_cr = point == '\r';
        if (point <= '\r') {
            normalizer->zeros += point == 0;
            if (point == 0 || (point == '\n' && after_cr))
                continue;
            point = point == '\r' ? '\n' : point;
            normalizer->line_ends += point == '\n';
        } else if (point >= FIRST_MARK) { /* ASCII and Latin are in NFC, as is what does not decompose */
            if (point == BYTE_ORDER_MARK)
                continue;
            const utf8proc_property_t *property = utf8proc_get_property((int32_t)point);
            joins = !normalizer->uncomposed && joins_previous(point, (utf8proc_category_t)property->category);
            settled = normalizer->uncomposed || (!joins && property->decomp_seqindex == UINT16_MAX);
        }
        if (!joins && normalizer->settled) {
            normal[written++] = normalizer->cluster[0];
            normalizer->held = 0;
        } else if (!joins || normalizer->held == CLUSTER_MAX) {
            written += normalize_finish(normalizer, normal + written);
        }
        normalizer->cluster[normalizer->held++] = point;
        normalizer->settled = settled;
        /* Most text is runs of plain letters, of which only the last need be held back. */
        for (; settled && point >= ' ' && i + 1 < count && points[i + 1] - ' ' < FIRST_MARK - ' '; i++) {
            normal[written++] = normalizer->cluster[0];
            normalizer->cluster[0] = points[i + 1];
        }
    }
    return written;
}
