#include "report/heatmap.h"

#include <math.h>

#include "report/plot.h"

enum {
    FRAME_TOP = 10,
    FRAME_WIDTH = 290,
    FRAME_HEIGHT = 240,
    HEIGHT = FRAME_TOP + FRAME_HEIGHT + PLOT_AXIS_HEIGHT,
    SCALE_LEFT = PLOT_LEFT + FRAME_WIDTH + 12,
    SCALE_WIDTH = 12,
    /* The 63 shades, none of which means anything in HTML. A space is a blank cell, and a comma ends a row.
     */
    LOWEST = '@',
    HIGHEST = '~'
};

/* A shade is a blend of two neighbours among five colours. The second set samples Matplotlib's viridis (CC0).
 */
const char HEATMAP_SCRIPT[] =
    "<script>\n"
    "for (const canvas of document.querySelectorAll('canvas')) {\n"
    "  const colours = canvas.className === 'signed'\n"
    "    ? [[0, 62, 110], [66, 152, 206], [245, 245, 243], [234, 145, 62], [130, 48, 0]]\n"
    "    : [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];\n"
    "  const image = new ImageData(canvas.width, canvas.height), pixels = image.data;\n"
    "  canvas.dataset.cells.split(',').forEach((row, y) => {\n"
    "    for (let x = 0, at = 4 * y * image.width; x < row.length; x++, at += 4) {\n"
    "      if (row[x] === ' ') continue;\n"
    "      const place = (row.charCodeAt(x) - 64) * 4 / 62, below = Math.min(Math.floor(place), 3);\n"
    "      const from = colours[below], to = colours[below + 1];\n"
    "      for (let c = 0; c < 3; c++) pixels[at + c] = from[c] + (place - below) * (to[c] - from[c]);\n"
    "      pixels[at + 3] = 255;\n"
    "    }\n"
    "  });\n"
    "  canvas.getContext('2d').putImageData(image, 0, 0);\n"
    "}\n"
    "</script>\n";

/* From the values to the shades. */
static Axis fit_shades(const Heatmap *map) {
    Axis shades = {.low = INFINITY, .high = -INFINITY, .start = LOWEST, .end = HIGHEST};
    for (size_t i = 0; i < (size_t)map->rows * (size_t)map->cols; i++)
        axis_include(&shades, map->values[i]);
    if (shades.low > shades.high || map->scale == HEAT_ATTENTION)
        shades.low = shades.high = 0;
    if (map->scale == HEAT_SIGNED) {
        double largest = fmax(-shades.low, shades.high);
        shades.high = largest > 0 ? largest : 1;
        shades.low = -shades.high;
    } else if (shades.low == shades.high) {
        shades.high += fmax(1, fabs(shades.high));
    }
    return shades;
}

/* The canvas lies over the <svg>, placed in shares of its size so that the two scale together. */
static void write_canvas(Buffer *page, const Heatmap *map, const Axis *shades, int left, int width) {
    buffer_printf(page,
                  "<canvas%s width=\"%d\" height=\"%d\" style=\"left:%.2f%%;top:%.2f%%;width:%.2f%%;"
                  "height:%.2f%%\" data-cells=\"",
                  map->scale == HEAT_SIGNED ? " class=\"signed\"" : "", map->cols, map->rows,
                  100.0 * left / PLOT_WIDTH, 100.0 * FRAME_TOP / HEIGHT, 100.0 * width / PLOT_WIDTH,
                  100.0 * FRAME_HEIGHT / HEIGHT);
    bool attention = map->scale == HEAT_ATTENTION;
    for (int row = 0; row < map->rows; row++) {
        for (int col = 0; col < map->cols && !(attention && col > row); col++) {
            float value = map->values[(size_t)row * map->cols + col];
            value = attention ? sqrtf(value) : value;
            char cell = (char)(isfinite(value) ? lround(axis_place(shades, value)) : ' ');
            buffer_append(page, &cell, 1);
        }
        buffer_puts(page, row + 1 < map->rows ? "," : "\">A heat map, which needs JavaScript.</canvas>\n");
    }
}

void heatmap_write(Buffer *page, const Heatmap *map) {
    Axis shades = fit_shades(map);
    /* A tick points at the middle of its cell. */
    Axis x = {-0.5, map->cols - 0.5, PLOT_LEFT, PLOT_LEFT + FRAME_WIDTH, false, true, map->x_label};
    Axis y = {-0.5, map->rows - 0.5, FRAME_TOP, FRAME_TOP + FRAME_HEIGHT, false, true, map->y_label};
    buffer_puts(page, "<div class=\"heat\">");
    plot_begin(page, map->title, HEIGHT);
    plot_axes(page, &x, &y, false);
    buffer_puts(page, "<g class=\"ticks\">");
    for (int half = 0; half <= 2; half++) {
        double value = (shades.high * (2 - half) + shades.low * half) / 2;
        buffer_printf(page, "<text x=\"%d\" y=\"%d\">%.3g</text>", SCALE_LEFT + SCALE_WIDTH + 4,
                      FRAME_TOP + 9 + half * (FRAME_HEIGHT - 9) / 2,
                      map->scale == HEAT_ATTENTION ? value * value : value + 0.0);
    }
    buffer_puts(page, "</g></svg>\n");
    write_canvas(page, map, &shades, PLOT_LEFT, FRAME_WIDTH);

    /* The colour scale is a map of one column. */
    float ramp[HIGHEST - LOWEST + 1];
    for (int i = 0; i <= HIGHEST - LOWEST; i++)
        ramp[i] = (float)(HIGHEST - i);
    Heatmap scale = {.values = ramp, .rows = HIGHEST - LOWEST + 1, .cols = 1};
    scale.scale = map->scale == HEAT_SIGNED ? HEAT_SIGNED : HEAT_RANGE;
    write_canvas(page, &scale, &(Axis){.high = 1, .end = 1}, SCALE_LEFT, SCALE_WIDTH);
    buffer_puts(page, "</div>\n");
}
