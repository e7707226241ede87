#include "report/chart.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "report/plot.h"
#include "text/sniff.h"

enum {
    FRAME_HEIGHT = 220,
    FRAME_RIGHT = PLOT_WIDTH - 18,
    LEGEND_ROW = 19,
    LEGEND_SWATCH = 26,
    LETTER_WIDTH = 8, /* on average, in a wide font */
    MARGIN = 8,
    HEIGHT_BELOW_LEGEND = MARGIN + FRAME_HEIGHT + PLOT_AXIS_HEIGHT,
    MARKER_RADIUS = 3,
    FILE_PADDING = 16,
    FILE_TITLE_HEIGHT = 36
};

/* Five dashes against seven colours: 35 series look different. */
static const char *const DASHES[] = {"none", "7 3", "2 2", "9 3 2 3", "4 4"};

/* Axes ------------------------------------------------------------------------------------------- */

/* Gives an axis that holds one value, or none, some extent. */
static void open_up(Axis *axis) {
    if (axis->low > axis->high)
        axis->low = axis->high = 1;
    if (axis->high - axis->low <= 1e-9 * fabs(axis->high))
        axis->high = axis->doubling ? 2 * axis->low : axis->high + fmax(0.1 * fabs(axis->high), 1e-3);
}

static Axis fit_x(const Chart *chart) {
    Axis x = {INFINITY, -INFINITY, PLOT_LEFT, FRAME_RIGHT, chart->doubling_x, true, chart->x_label};
    for (const Series *series = chart->series; series < chart->series + chart->series_count; series++)
        for (size_t i = 0; i < series->count; i++) {
            axis_include(&x, series->points[i].x);
            x.whole = x.whole && series->points[i].x == floor(series->points[i].x);
        }
    open_up(&x);
    return x;
}

static Axis fit_y(const Chart *chart, const Axis *x, double top) {
    Axis y = {INFINITY, -INFINITY, top + FRAME_HEIGHT, top, false, false, chart->y_label};
    double from = chart->y_fit_from > 0 ? chart->y_fit_from * x->high : x->low;
    for (const Series *series = chart->series; series < chart->series + chart->series_count; series++)
        for (size_t i = 0; i < series->count; i++) {
            if (series->points[i].x < from && i + 1 < series->count)
                continue;
            axis_include(&y, series->points[i].y);
            if (series->band) {
                axis_include(&y, series->points[i].low);
                axis_include(&y, series->points[i].high);
            }
        }
    if (chart->y_from_zero)
        axis_include(&y, 0);
    open_up(&y);
    double step = axis_step(&y);
    y.low = step * floor(y.low / step);
    y.high = step * ceil(y.high / step);
    return y;
}

/* Series ----------------------------------------------------------------------------------------- */

static void write_point(Buffer *out, char command, const Axis *x, const Axis *y, double at, double value) {
    /* Far outside the frame only the direction matters, and renderers dislike huge numbers. */
    buffer_printf(out, "%c%.1f %.1f", command, axis_place(x, at), fmax(axis_place(y, value), -1e5));
}

/* False past either end. */
static bool is_drawn(const Series *series, size_t i) {
    return i < series->count && isfinite(series->points[i].y);
}

static bool has_band(const Series *series, size_t i) {
    return is_drawn(series, i) && isfinite(series->points[i].low) && isfinite(series->points[i].high);
}

/* One closed shape for each unbroken stretch: along the top, and back along the bottom. */
static void write_band(Buffer *out, const Series *series, const Axis *x, const Axis *y) {
    buffer_puts(out, "<path class=\"band\" d=\"");
    for (size_t first = 0, end; first < series->count; first = end + 1) {
        for (end = first; has_band(series, end); end++)
            write_point(out, end == first ? 'M' : 'L', x, y, series->points[end].x, series->points[end].high);
        for (size_t i = end; i-- > first;)
            write_point(out, 'L', x, y, series->points[i].x, series->points[i].low);
    }
    buffer_puts(out, "\"/>\n");
}

/* A point with no neighbour makes no line, so it always gets a dot. */
static void write_line(Buffer *out, const Series *series, const Axis *x, const Axis *y) {
    const Point *points = series->points;
    buffer_puts(out, "<path class=\"line\" d=\"");
    for (size_t i = 0; i < series->count; i++)
        if (is_drawn(series, i))
            write_point(out, is_drawn(series, i - 1) ? 'L' : 'M', x, y, points[i].x, points[i].y);
    buffer_puts(out, "\"/>\n");
    for (size_t i = 0; i < series->count; i++)
        if (is_drawn(series, i) && (series->markers || !(is_drawn(series, i - 1) || is_drawn(series, i + 1))))
            buffer_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"/>", axis_place(x, points[i].x),
                          fmax(axis_place(y, points[i].y), -1e5), MARKER_RADIUS);
}

static void begin_series(Buffer *out, int index) {
    buffer_printf(out, "<g class=\"c%d\" stroke-dasharray=\"%s\">", index % PLOT_COLOURS,
                  DASHES[(size_t)index % COUNT_OF(DASHES)]);
}

/* An inner <svg> clips what leaves the frame, and unlike a clip path needs no id unique in the page. */
static void write_all_series(Buffer *out, const Chart *chart, const Axis *x, const Axis *y) {
    double top = y->end - MARKER_RADIUS;
    int height = FRAME_HEIGHT + 2 * MARKER_RADIUS;
    buffer_printf(out, "<svg y=\"%.0f\" width=\"%d\" height=\"%d\" viewBox=\"0 %.0f %d %d\">\n", top,
                  PLOT_WIDTH, height, top, PLOT_WIDTH, height);
    for (int i = chart->series_count; i-- > 0;) { /* the first ends on top */
        begin_series(out, i);
        if (chart->series[i].band)
            write_band(out, &chart->series[i], x, y);
        write_line(out, &chart->series[i], x, y);
        buffer_puts(out, "</g>\n");
    }
    buffer_puts(out, "</svg>\n");
}

/* Flows the names into rows above the frame and returns their height. With `out` NULL it only measures. */
static int lay_out_legend(Buffer *out, const Chart *chart) {
    if (chart->series_count < 2)
        return 0;
    int left = PLOT_LEFT, rows = 1;
    for (int i = 0; i < chart->series_count; i++) {
        const char *name = chart->series[i].name;
        if (!name)
            continue;
        int width = LEGEND_SWATCH + 5 + LETTER_WIDTH * (int)MIN(strlen(name), PLOT_WIDTH);
        if (left > PLOT_LEFT && left + width > PLOT_WIDTH) {
            left = PLOT_LEFT;
            rows++;
        }
        if (out) {
            int middle = rows * LEGEND_ROW - LEGEND_ROW / 2;
            begin_series(out, i);
            buffer_printf(out, "<path class=\"line\" d=\"M%d %dh%d\"/></g>", left, middle, LEGEND_SWATCH);
            plot_text(out, left + LEGEND_SWATCH + 5, middle + 4, "start", name);
        }
        left += width + MARGIN;
    }
    return rows * LEGEND_ROW + MARGIN / 2;
}

/* Charts ----------------------------------------------------------------------------------------- */

static void draw(Buffer *out, const Chart *chart, int legend_height) {
    Axis x = fit_x(chart);
    Axis y = fit_y(chart, &x, legend_height + MARGIN);
    lay_out_legend(out, chart);
    plot_axes(out, &x, &y, true);
    write_all_series(out, chart, &x, &y);
}

void chart_write(Buffer *page, const Chart *chart) {
    int legend_height = lay_out_legend(NULL, chart);
    plot_begin(page, chart->title, legend_height + HEIGHT_BELOW_LEGEND);
    draw(page, chart, legend_height);
    buffer_puts(page, "</svg>\n");
}

void chart_write_file(Buffer *file, const Chart *charts, int count) {
    int legend_height = 0;
    for (int i = 0; i < count; i++)
        legend_height = MAX(legend_height, lay_out_legend(NULL, &charts[i]));
    int width = count * (PLOT_WIDTH + FILE_PADDING) + FILE_PADDING;
    int height = FILE_TITLE_HEIGHT + legend_height + HEIGHT_BELOW_LEGEND + FILE_PADDING;
    buffer_printf(file,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                  "viewBox=\"0 0 %d %d\">\n" SCRAWL_MARK "\n<style>\n",
                  width, height, width, height);
    buffer_puts(file, PLOT_STYLE);
    buffer_puts(file, "svg .title text{font-size:15px;font-weight:600}\n</style>\n"
                      "<rect width=\"100%\" height=\"100%\" rx=\"8\" style=\"fill:var(--paper,#fff)\"/>\n");
    for (int i = 0; i < count; i++) {
        buffer_printf(file, "<g transform=\"translate(%d %d)\"><g class=\"title\">",
                      FILE_PADDING + i * (PLOT_WIDTH + FILE_PADDING), FILE_TITLE_HEIGHT);
        plot_text(file, PLOT_LEFT, -MARGIN, "start", charts[i].title);
        buffer_puts(file, "</g>\n");
        draw(file, &charts[i], legend_height);
        buffer_puts(file, "</g>\n");
    }
    buffer_puts(file, "</svg>\n");
}
