#include "report/heatmap.h"

#include <math.h>
#include <stdlib.h>

#include "report/plot.h"
#include "report/png.h"

enum {
    FRAME_TOP = 10,
    FRAME_WIDTH = 290,
    FRAME_HEIGHT = 240,
    SCALE_LEFT = PLOT_LEFT + FRAME_WIDTH + 12,
    SCALE_WIDTH = 12,
    SHADES = PNG_COLOURS - 1, /* pixel values 1 to 255 */
    ANCHORS = 5
};

/* Evenly spaced colours to blend between. The first set samples Matplotlib's viridis (CC0). */
static const uint8_t SEQUENTIAL[ANCHORS][3] = {
    {68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}};
static const uint8_t DIVERGING[ANCHORS][3] = {
    {0, 62, 110}, {66, 152, 206}, {245, 245, 243}, {234, 145, 62}, {130, 48, 0}};

static Palette blend(const uint8_t anchors[ANCHORS][3]) {
    Palette palette = {0};
    for (int shade = 0; shade < SHADES; shade++) {
        double place = shade * (ANCHORS - 1.0) / (SHADES - 1);
        int below = (int)fmin(place, ANCHORS - 2);
        double share = place - below;
        for (int c = 0; c < 3; c++)
            palette.colours[1 + shade][c] =
                (uint8_t)lround((1 - share) * anchors[below][c] + share * anchors[below + 1][c]);
    }
    return palette;
}

/* From the values to the pixel values 1 to SHADES. */
static Axis fit_shades(const Heatmap *map, size_t cells) {
    Axis shades = {.low = INFINITY, .high = -INFINITY, .start = 1, .end = SHADES};
    for (size_t i = 0; i < cells; i++)
        if (isfinite(map->values[i])) {
            shades.low = fmin(shades.low, map->values[i]);
            shades.high = fmax(shades.high, map->values[i]);
        }
    if (shades.low > shades.high || map->probabilities)
        shades.low = shades.high = 0;
    if (map->diverging) {
        double largest = fmax(-shades.low, shades.high);
        shades.high = largest > 0 ? largest : 1;
        shades.low = -shades.high;
    } else if (shades.low == shades.high) {
        shades.high += fmax(1, fabs(shades.high));
    }
    return shades;
}

static void begin_image(Buffer *page, int left, int width) {
    buffer_printf(page,
                  "<image x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" preserveAspectRatio=\"none\" href=\"",
                  left, FRAME_TOP, width, FRAME_HEIGHT);
}

static void write_scale(Buffer *page, const Axis *shades, const Palette *palette, double power) {
    uint8_t pixels[SHADES];
    for (int i = 0; i < SHADES; i++)
        pixels[i] = (uint8_t)(SHADES - i);
    begin_image(page, SCALE_LEFT, SCALE_WIDTH);
    png_write_url(page, pixels, 1, SHADES, palette);
    buffer_puts(page, "\"/>\n<g class=\"ticks\">");
    for (int half = 0; half <= 2; half++)
        buffer_printf(page, "<text x=\"%d\" y=\"%d\">%.3g</text>", SCALE_LEFT + SCALE_WIDTH + 4,
                      FRAME_TOP + 9 + half * (FRAME_HEIGHT - 9) / 2,
                      pow((shades->high * (2 - half) + shades->low * half) / 2, power) + 0.0);
    buffer_puts(page, "</g>\n");
}

void heatmap_write(Buffer *page, const Heatmap *map) {
    size_t cells = (size_t)map->rows * (size_t)map->cols;
    uint8_t *pixels = malloc(cells);
    if (!pixels) {
        page->failed = true;
        return;
    }
    Axis shades = fit_shades(map, cells);
    for (size_t i = 0; i < cells; i++) {
        float value = map->probabilities ? sqrtf(map->values[i]) : map->values[i];
        pixels[i] = isfinite(value) ? (uint8_t)lround(axis_place(&shades, value)) : 0;
    }
    Palette palette = blend(map->diverging ? DIVERGING : SEQUENTIAL);

    /* A tick points at the middle of its cell. */
    Axis x = {-0.5, map->cols - 0.5, PLOT_LEFT, PLOT_LEFT + FRAME_WIDTH, false, true, map->x_label};
    Axis y = {-0.5, map->rows - 0.5, FRAME_TOP, FRAME_TOP + FRAME_HEIGHT, false, true, map->y_label};
    plot_begin(page, map->title, FRAME_TOP + FRAME_HEIGHT + PLOT_AXIS_HEIGHT);
    begin_image(page, PLOT_LEFT, FRAME_WIDTH);
    png_write_url(page, pixels, map->cols, map->rows, &palette);
    buffer_puts(page, "\"/>\n");
    plot_axes(page, &x, &y, false);
    write_scale(page, &shades, &palette, map->probabilities ? 2 : 1);
    buffer_puts(page, "</svg>\n");
    free(pixels);
}
