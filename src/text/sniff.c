#include "text/sniff.h"

#include <stdint.h>
#include <string.h>

#include "base/sizes.h"

enum { JUDGED_BYTES = 8000, MARKED_BYTES = 256 };

/* A file that has `bytes` at `offset` is what `meaning` says. */
typedef struct {
    size_t offset, size;
    const char *bytes, *meaning;
} Signature;

#define AT(offset, bytes) offset, sizeof(bytes) - 1, bytes

static const char *first_match(const Signature *table, size_t count, const char *head, size_t size) {
    for (const Signature *row = table; row < table + count; row++)
        if (size >= row->offset + row->size && memcmp(head + row->offset, row->bytes, row->size) == 0)
            return row->meaning;
    return NULL;
}

const char *sniff_byte_order_mark(const char *head, size_t size) {
    static const Signature marks[] = {
        {AT(0, "\xef\xbb\xbf"), "UTF-8"},    {AT(0, "\xff\xfe\0\0"), "UTF-32LE"},
        {AT(0, "\0\0\xfe\xff"), "UTF-32BE"}, {AT(0, "\xff\xfe"), "UTF-16LE"},
        {AT(0, "\xfe\xff"), "UTF-16BE"},
    };
    return first_match(marks, COUNT_OF(marks), head, size);
}

/* What these two recognise is left out of a folder's text, so a change to either stops runs from resuming. */
const char *sniff_format(const char *head, size_t size) {
    static const Signature formats[] = {
        {AT(0, "%PDF-"), "a PDF file"},
        {AT(0, "{\\rtf1"), "an RTF document"},
        {AT(0, "\xd0\xcf\x11\xe0"), "a Word or other Office document"},
        {AT(30, "mimetypeapplication/epub"), "an EPUB book"},
        {AT(0, "PK\3\4"), "a Word document or other zip archive"},
        {AT(4, "1AY&SY"), "a bzip2 archive"},
        {AT(0, "\xfd\x37zXZ\0"), "an xz archive"},
        {AT(0, "\x28\xb5\x2f\xfd"), "a Zstandard archive"},
        {AT(0, "7z\xbc\xaf"), "a 7-Zip archive"},
        {AT(257, "ustar\0"), "a tar archive"},
        {AT(257, "ustar  \0"), "a tar archive"},
        {AT(0, "\x89PNG"), "a PNG image"},
        {AT(0, "\xff\xd8\xff"), "a JPEG image"},
        {AT(0, "\177ELF"), "a compiled program"},
        {AT(4, "\0\0\0\0{\""), "a safetensors model"},
    };
    return first_match(formats, COUNT_OF(formats), head, size);
}

/* Text has tabs, line ends, form feeds and bells, the escapes of colours and of ISO 2022, and a stray NUL. */
const char *sniff_binary(const char *head, size_t size) {
    const char *first = NULL;
    size_t judged = MIN(size, JUDGED_BYTES), zeros = 0, controls = 0;
    for (size_t i = 0; i < judged; i++) {
        uint8_t byte = (uint8_t)head[i];
        zeros += byte == 0;
        if ((byte < 0x07 || (byte > 0x0f && byte < 0x20 && byte != 0x1b)) && controls++ == 0)
            first = head + i;
    }
    return zeros > judged / 500 || controls > judged / 20 + 2 ? first : NULL;
}

bool sniff_own_output(const char *head, size_t size) {
    /* Each opening, and what must follow it soon. */
    static const Signature openings[] = {
        {AT(0, "<!DOCTYPE html>"), SCRAWL_MARK},         {AT(0, "<svg "), SCRAWL_MARK},
        {AT(0, "variant,seed,status,"), ",loss_at_1x,"}, {AT(0, "{\"step\": "), ", \"grad_norm\": "},
        {AT(8, "{\""), "\"format\":\"scrawl "},
    };
    const char *later = first_match(openings, COUNT_OF(openings), head, size);
    return later && memmem(head, MIN(size, MARKED_BYTES), later, strlen(later));
}
