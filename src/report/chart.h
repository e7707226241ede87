/* Line charts with bands, as SVG. Series differ in dash as well as in colour, and the colours are
 * those of Okabe and Ito, which people with the common kinds of colour blindness tell apart. */
#ifndef REPORT_CHART_H
#define REPORT_CHART_H

#include "base/buffer.h"

/* A point whose y is not finite is left out, and breaks the line. */
typedef struct {
    double x, y;
    double low, high; /* of the band around y */
} Point;

typedef struct {
    const char *name; /* in the legend, which two or more series get; NULL for none */
    Point *points;
    size_t count;
    bool band, markers; /* markers: a dot at each point */
} Series;

typedef struct {
    const char *title; /* read by screen readers, and shown in a stand-alone file */
    const char *x_label, *y_label;
    const Series *series;
    int series_count;
    bool doubling_x; /* each doubling of x takes the same width; x > 0 */
    bool y_from_zero;
    /* If not 0, the y axis fits only the points beyond this share of the last x, and earlier ones may
     * leave the frame: the first steps of training would flatten the rest of a loss curve. */
    double y_fit_from;
} Chart;

/* An <svg> element for a page. */
void chart_write(Buffer *page, const Chart *chart);

/* A whole .svg file with charts side by side. It paints its own light or dark background. */
void chart_write_file(Buffer *file, const Chart *charts, int count);

#endif
