/* A matrix as a picture, with labelled axes and a colour scale that survives colour blindness. Each cell is
 * one character in the page, from which a script paints a canvas. */
#ifndef REPORT_HEATMAP_H
#define REPORT_HEATMAP_H

#include "base/buffer.h"

typedef enum {
    HEAT_RANGE,  /* dark to bright, from the least value to the greatest */
    HEAT_SIGNED, /* blue below zero, orange above */
    /* From 0 to 1 by the square root, so that small weights show. Right of the diagonal is blank. */
    HEAT_ATTENTION
} HeatScale;

typedef struct {
    const char *title;             /* read by screen readers */
    const char *x_label, *y_label; /* what columns and rows are; both count from 0, row 0 on top */
    const float *values;           /* [rows, cols]; a cell that is not finite stays blank */
    int rows, cols;                /* at least 1 */
    HeatScale scale;
} Heatmap;

void heatmap_write(Buffer *page, const Heatmap *map);

/* A page that has any map needs this once, at its end. */
extern const char HEATMAP_SCRIPT[];

#endif
