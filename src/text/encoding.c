#include "text/encoding.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <strings.h>

#include "base/printable.h"

static bool open_converter(Encoding *encoding, const char *name) {
    snprintf(encoding->name, sizeof encoding->name, "%s", name);
    encoding->converter = iconv_open(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "UTF-32BE" : "UTF-32LE", name);
    return (intptr_t)encoding->converter != -1;
}

static bool is_wide(iconv_t converter) {
    uint32_t points[4];
    char letter = 'a', *in = &letter, *out = (char *)points;
    size_t left = 1, room = sizeof points;
    iconv(converter, &in, &left, &out, &room);
    iconv(converter, NULL, NULL, NULL, NULL);
    return left > 0;
}

Status encoding_open(Encoding *encoding, const char *name, Error *error) {
    name = name ? name : "";
    /* Python's spellings, such as latin-1 and utf_16_le, are iconv's once their dashes are gone. */
    char bare[sizeof encoding->name] = {0};
    for (size_t from = 0, to = 0; name[from] && to + 1 < sizeof bare; from++)
        if (name[from] != '-' && name[from] != '_')
            bare[to++] = name[from];
    if (!*name || strcasecmp(bare, "utf8sig") == 0)
        name = "UTF-8";
    if (!open_converter(encoding, name) && !(*bare && open_converter(encoding, bare)))
        return errno == ENOMEM ? FAIL_NO_MEMORY(error, "the encoding's tables")
                               : FAIL(error, SCRAWL_BAD_USAGE,
                                      "unknown encoding '%s'; `encoding` takes a name that `iconv -l` lists",
                                      printable(name).text);
    encoding->wide = is_wide(encoding->converter);
    return SCRAWL_OK;
}
