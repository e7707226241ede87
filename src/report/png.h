/* Small pictures inside a page. */
#ifndef REPORT_PNG_H
#define REPORT_PNG_H

#include <stdint.h>

#include "base/buffer.h"

enum { PNG_COLOURS = 256 };

/* Red, green and blue of each pixel value. Value 0 is transparent. */
typedef struct {
    uint8_t colours[PNG_COLOURS][3];
} Palette;

/* Appends "data:image/png;base64,..." for pixels [height, width]. */
void png_write_url(Buffer *out, const uint8_t *pixels, int width, int height, const Palette *palette);

#endif
