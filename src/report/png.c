/* A PNG is a signature and chunks: length, type, data, and the CRC-32 of type and data, all big-endian.
 * The pixels are one zlib stream of rows, each after a byte that names its filter (0: none). */
#include "report/png.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static void store_big_endian(uint8_t bytes[4], uint32_t value) {
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

static void write_chunk(Buffer *png, const char *type, const void *data, size_t size) {
    uint8_t length[4], checksum[4];
    store_big_endian(length, (uint32_t)size);
    store_big_endian(checksum, (uint32_t)crc32(crc32(0, (const Bytef *)type, 4), data, (uInt)size));
    buffer_append(png, length, 4);
    buffer_append(png, type, 4);
    buffer_append(png, data, size);
    buffer_append(png, checksum, 4);
}

static void write_pixels(Buffer *png, const uint8_t *pixels, size_t width, size_t height) {
    uLong size = (width + 1) * height, packed_size = compressBound(size);
    uint8_t *rows = calloc(height, width + 1), *packed = malloc(packed_size);
    for (size_t row = 0; rows && row < height; row++)
        memcpy(rows + row * (width + 1) + 1, pixels + row * width, width);
    if (rows && packed && compress(packed, &packed_size, rows, size) == Z_OK)
        write_chunk(png, "IDAT", packed, packed_size);
    else
        png->failed = true;
    free(rows);
    free(packed);
}

/* Three bytes become four digits of six bits. */
static void write_base64(Buffer *out, const uint8_t *bytes, size_t size) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        char digits[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i < 4 && at + i <= size; i++)
            digits[i] = DIGITS[group >> (18 - 6 * i) & 63];
        buffer_append(out, digits, 4);
    }
}

void png_write_url(Buffer *out, const uint8_t *pixels, int width, int height, const Palette *palette) {
    uint8_t header[13] = {[8] = 8 /* bits a pixel */, [9] = 3 /* indexed colour */};
    store_big_endian(header, (uint32_t)width);
    store_big_endian(header + 4, (uint32_t)height);
    const uint8_t first_opacity = 0;

    Buffer png = {0};
    buffer_puts(&png, "\x89PNG\r\n\x1a\n");
    write_chunk(&png, "IHDR", header, sizeof header);
    write_chunk(&png, "PLTE", palette->colours, sizeof palette->colours);
    write_chunk(&png, "tRNS", &first_opacity, 1);
    write_pixels(&png, pixels, (size_t)width, (size_t)height);
    write_chunk(&png, "IEND", "", 0);

    buffer_puts(out, "data:image/png;base64,");
    write_base64(out, (const uint8_t *)png.data, png.size);
    out->failed |= png.failed;
    buffer_free(&png);
}
