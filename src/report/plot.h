/* What charts and heat maps share: colours, the frame of a plot, and its axes. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "base/buffer.h"

/* In SVG units. Narrow enough that 13-unit text is still legible on a phone. */
enum { PLOT_WIDTH = 440, PLOT_LEFT = 62, PLOT_AXIS_HEIGHT = 44, PLOT_COLOURS = 7 };

/* Maps values from low to high onto coordinates from start to end. */
typedef struct {
    double low, high;
    double start, end;
    bool doubling; /* logarithmic, with ticks at `low` times powers of two */
    bool whole;    /* no ticks between whole numbers */
    const char *label;
} Axis;

/* Widens the axis to hold a value, if that is finite. */
void axis_include(Axis *axis, double value);

double axis_place(const Axis *axis, double value);

/* The distance between ticks on a linear axis: 1, 2 or 5 times a power of ten. */
double axis_step(const Axis *axis);

/* CSS for the light and dark colours, and for the inside of plots. Class cN sets series N's colour. */
extern const char PLOT_STYLE[];

/* Opens an <svg> of PLOT_WIDTH by `height` that scales to its container. */
void plot_begin(Buffer *out, const char *title, double height);

/* Ticks and labels below and left of the frame, and with `grid` a line across it at each y tick. */
void plot_axes(Buffer *out, const Axis *x, const Axis *y, bool grid);

/* `anchor` is "start", "middle" or "end". */
void plot_text(Buffer *out, double x, double y, const char *anchor, const char *text);

#endif
