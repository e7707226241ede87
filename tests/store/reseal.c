#include "store/reseal.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

void reseal(char *file, size_t size) {
    if (size <= 8)
        return;
    json_error_t end;
    json_t *header = json_loadb(file + 8, size - 8, JSON_DISABLE_EOF_CHECK, &end);
    if (!header)
        return;
    json_decref(header);
    uint64_t length = (uint64_t)end.position;
    /* Spaces are padding, unless the data would then not be whole floats. */
    while (8 + length < size && file[8 + length] == ' ')
        length++;
    while (length > (uint64_t)end.position && (size - 8 - length) % 4 != 0)
        length--;
    memcpy(file, &length, 8);

    const char *mark = memmem(file, size, "\"checksum\":\"", 12);
    size_t digits = mark ? (size_t)(mark - file) + 12 : size;
    if (digits + 8 > size)
        return;
    uLong crc = crc32_z(crc32_z(0, (Bytef *)file, digits), (Bytef *)file + digits + 8, size - digits - 8);
    char text[9];
    snprintf(text, sizeof text, "%08x", (unsigned)crc);
    memcpy(file + digits, text, 8);
}
