#include "text/encoding.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/printable.h"
#include "base/sizes.h"
#include "base/symbol.h"

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define CODE_POINTS "UTF-32BE"
#else
#define CODE_POINTS "UTF-32LE"
#endif

static bool open_converter(Encoding *encoding, const char *name) {
    encoding->converter = iconv_open(CODE_POINTS, name);
    encoding->converts = (intptr_t)encoding->converter != -1;
    return encoding->converts;
}

Status encoding_open(Encoding *encoding, const char *name, Error *error) {
    *encoding = (Encoding){0};
    if (!name || !*name)
        return SCRAWL_OK;
    /* Python's spellings, such as latin-1 and utf_16_le, are iconv's once their dashes are gone. */
    char bare[64] = {0};
    for (size_t from = 0, to = 0; name[from] && to + 1 < sizeof bare; from++)
        if (name[from] != '-' && name[from] != '_')
            bare[to++] = name[from];
    if (strcasecmp(bare, "utf8") == 0 || strcasecmp(bare, "utf8sig") == 0)
        return SCRAWL_OK;
    if (open_converter(encoding, name) || (errno == EINVAL && *bare && open_converter(encoding, bare)))
        return SCRAWL_OK;
    if (errno == ENOMEM)
        return FAIL_NO_MEMORY(error, "the encoding's tables");
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "unknown encoding '%s'; `encoding` takes a name that `iconv -l` lists, such as latin1, cp1252 "
        "or utf-16le",
        printable(name).text);
}

void encoding_close(Encoding *encoding) {
    if (encoding->converts)
        iconv_close(encoding->converter);
    *encoding = (Encoding){0};
}

enum { ASCII_RUN = 16 };

/* Widens a run of bytes, and tells whether all were ASCII. The compiler makes it vector code. */
static bool widen_ascii(const uint8_t *restrict bytes, uint32_t *restrict points) {
    uint8_t bits = 0;
    for (int i = 0; i < ASCII_RUN; i++) {
        points[i] = bytes[i];
        bits |= bytes[i];
    }
    return bits < 0x80;
}

static Decoded decode_utf8(const char *bytes, size_t size, uint32_t *points, size_t room) {
    size_t taken = 0, written = 0;
    for (size_t next_try = 0; taken < size && written < room;) {
        if (taken >= next_try && MIN(size - taken, room - written) >= ASCII_RUN) {
            if (widen_ascii((const uint8_t *)bytes + taken, points + written)) {
                taken += ASCII_RUN;
                written += ASCII_RUN;
                continue;
            }
            next_try = taken + ASCII_RUN;
        }
        if ((uint8_t)bytes[taken] < 0x80) {
            points[written++] = (uint8_t)bytes[taken++];
            continue;
        }
        uint8_t lead = (uint8_t)bytes[taken];
        if (lead >= 0xc2 && lead < 0xe0 && taken + 1 < size && (bytes[taken + 1] & 0xc0) == 0x80) {
            points[written++] = (lead & 0x1fU) << 6 | (bytes[taken + 1] & 0x3fU); /* most alphabets */
            taken += 2;
            continue;
        }
        int length = symbol_parse(bytes + taken, size - taken, false, &points[written]);
        if (!length)
            return (Decoded){taken, written, .invalid = size - taken >= SYMBOL_MAX_BYTES};
        taken += (size_t)length;
        written++;
    }
    return (Decoded){taken, written, false};
}

Decoded encoding_decode(Encoding *encoding, char *bytes, size_t size, uint32_t *points, size_t room) {
    if (!encoding->converts)
        return decode_utf8(bytes, size, points, room);
    char *out = (char *)points;
    size_t left = size, out_left = room * sizeof *points;
    size_t result = iconv(encoding->converter, size ? &bytes : NULL, &left, &out, &out_left);
    return (Decoded){size - left, room - out_left / sizeof *points, result == (size_t)-1 && errno == EILSEQ};
}

bool encoding_is_wide(Encoding *encoding) {
    if (!encoding->converts)
        return false;
    char byte = 'a';
    uint32_t points[4];
    Decoded decoded = encoding_decode(encoding, &byte, 1, points, COUNT_OF(points));
    iconv(encoding->converter, NULL, NULL, NULL, NULL);
    return decoded.taken == 0;
}
