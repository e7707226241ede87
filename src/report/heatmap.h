/* A matrix as a picture, with labelled axes and a colour scale. The cells are an embedded PNG of at
 * most 1.4 bytes each, and both colour scales survive colour blindness. */
#ifndef REPORT_HEATMAP_H
#define REPORT_HEATMAP_H

#include "base/buffer.h"

typedef struct {
    const char *title;             /* read by screen readers */
    const char *x_label, *y_label; /* what columns and rows are; both count from 0, row 0 on top */
    const float *values;           /* [rows, cols]; a cell that is not finite stays blank */
    int rows, cols;                /* at least 1 */
    /* false: dark to bright from the least value to the greatest. true: blue below zero, orange above. */
    bool diverging;
    bool probabilities; /* a fixed scale from 0 to 1 that follows the square root, so that small ones show */
} Heatmap;

/* An <svg> element for a page. */
void heatmap_write(Buffer *page, const Heatmap *map);

#endif
