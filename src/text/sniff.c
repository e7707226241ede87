#include "text/sniff.h"

#include <stdint.h>
#include <string.h>

#include "base/sizes.h"
#include "base/symbol.h"

enum { JUDGED_BYTES = 8000, MARKED_BYTES = 256 };

typedef struct {
    size_t offset;
    const char *bytes;
    size_t size;
} Signature;

#define AT(offset, bytes)                                                                                    \
    { offset, bytes, sizeof(bytes) - 1 }

static bool matches(Signature signature, const char *head, size_t size) {
    return size >= signature.offset + signature.size &&
           memcmp(head + signature.offset, signature.bytes, signature.size) == 0;
}

const char *sniff_byte_order_mark(const char *head, size_t size) {
    static const struct {
        Signature signature;
        const char *encoding;
    } marks[] = {
        {AT(0, "\xef\xbb\xbf"), "UTF-8"},    {AT(0, "\xff\xfe\0\0"), "UTF-32LE"},
        {AT(0, "\0\0\xfe\xff"), "UTF-32BE"}, {AT(0, "\xff\xfe"), "UTF-16LE"},
        {AT(0, "\xfe\xff"), "UTF-16BE"},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (matches(marks[i].signature, head, size))
            return marks[i].encoding;
    return NULL;
}

#define SAVE_AS_TEXT "save it as plain text first"
#define UNPACK "unpack it first; only .gz is read directly"
#define TAKE_BYTES "give a text file, or train with `tokenizer=byte` to take its bytes as they are"

/* The first match counts, so the formats built on zip come before zip. */
static const struct {
    Signature signature;
    ContentKind kind;
} formats[] = {
    {AT(0, "%PDF-"), {"a PDF file", "extract its text first, for example with pdftotext"}},
    {AT(0, "{\\rtf1"), {"an RTF document", SAVE_AS_TEXT}},
    {AT(0, "\xd0\xcf\x11\xe0"), {"a Word or other Office document", SAVE_AS_TEXT}},
    {AT(30, "mimetypeapplication/epub"),
     {"an EPUB book", "convert it first, for example with pandoc -t plain"}},
    {AT(30, "mimetypeapplication/vnd.oasis"), {"an OpenDocument file", SAVE_AS_TEXT}},
    {AT(0, "PK\3\4"), {"a Word document or other zip archive", "save it as plain text, or unpack it, first"}},
    {AT(4, "1AY&SY"), {"a bzip2 archive", UNPACK}},
    {AT(0, "\xfd\x37zXZ\0"), {"an xz archive", UNPACK}},
    {AT(0, "\x28\xb5\x2f\xfd"), {"a Zstandard archive", UNPACK}},
    {AT(0, "7z\xbc\xaf"), {"a 7-Zip archive", UNPACK}},
    {AT(257, "ustar\0"), {"a tar archive", "unpack it, and give the folder"}},
    {AT(257, "ustar  \0"), {"a tar archive", "unpack it, and give the folder"}},
    {AT(0, "\x89PNG"), {"a PNG image", TAKE_BYTES}},
    {AT(0, "\xff\xd8\xff"), {"a JPEG image", TAKE_BYTES}},
    {AT(0, "\177ELF"), {"a compiled program", TAKE_BYTES}},
    {AT(4, "\0\0\0\0{\""), {"a safetensors model", "check the order of the arguments"}},
};

/* Text has tabs, line ends, form feeds and bells, and the escapes of colours and of ISO 2022. */
static bool is_binary_control(uint8_t byte) {
    return byte < 0x07 || (byte > 0x0f && byte < 0x20 && byte != 0x1b);
}

/* In UTF-16, the zero bytes of spaces and line ends all fall on one side of their pairs. A stray zero
 * byte in a page of text does not make it binary. */
static ContentKind judge_by_content(const char *head, size_t size) {
    size_t zeros[2] = {0}, spaces[2] = {0}, controls = 0;
    for (size_t i = 0; i < size; i++) {
        controls += is_binary_control((uint8_t)head[i]);
        zeros[i % 2] += head[i] == 0;
        spaces[i % 2] += head[i] == 0 && (i ^ 1) < size && (head[i ^ 1] == ' ' || head[i ^ 1] == '\n');
    }
    if (spaces[1] > size / 400 && zeros[1] > 8 * zeros[0] + 2)
        return (ContentKind){"UTF-16 without a byte-order mark", "add `encoding=utf-16le`"};
    if (spaces[0] > size / 400 && zeros[0] > 8 * zeros[1] + 2)
        return (ContentKind){"UTF-16 without a byte-order mark", "add `encoding=utf-16be`"};
    if (zeros[0] + zeros[1] > size / 500 || controls > size / 20 + 2)
        return (ContentKind){"a binary file", TAKE_BYTES};
    return (ContentKind){0};
}

ContentKind sniff_kind(const char *head, size_t size, bool wide) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (matches(formats[i].signature, head, size))
            return formats[i].kind;
    return wide ? (ContentKind){0} : judge_by_content(head, MIN(size, JUDGED_BYTES));
}

bool sniff_own_output(const char *head, size_t size) {
    static const struct {
        Signature opening;
        const char *later;
    } outputs[] = {
        {AT(0, "<!DOCTYPE html>"), SCRAWL_MARK},         {AT(0, "<svg "), SCRAWL_MARK},
        {AT(0, "variant,seed,status,"), ",loss_at_1x,"}, {AT(0, "{\"step\": "), ", \"grad_norm\": "},
        {AT(8, "{\""), "\"format\":\"scrawl "},
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (matches(outputs[i].opening, head, size) &&
            memmem(head, MIN(size, MARKED_BYTES), outputs[i].later, strlen(outputs[i].later)))
            return true;
    return false;
}

bool sniff_utf8(const char *head, size_t size) {
    bool beyond_ascii = false;
    for (size_t at = 0; at < size;) {
        uint32_t symbol;
        int length = symbol_parse(head + at, size - at, false, &symbol);
        if (!length) /* the head may end inside a character */
            return beyond_ascii && size - at < SYMBOL_MAX_BYTES;
        beyond_ascii |= length > 1;
        at += (size_t)length;
    }
    return beyond_ascii;
}

bool sniff_windows_punctuation(const char *head, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)head[i] >= 0x80 && (uint8_t)head[i] < 0xa0)
            return true;
    return false;
}
