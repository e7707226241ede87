/* A finished study as charts: a line for each variant's mean, in a band from its lowest seed to its
 * highest. */
#ifndef COMPARE_CHARTS_H
#define COMPARE_CHARTS_H

#include "compare/findings.h"
#include "report/chart.h"

typedef enum {
    CHART_VALIDATION,
    CHART_BY_CONTEXT,
    CHART_TRAINING,
    CHART_BY_POSITION,
    CHART_BY_FAR_POSITION, /* in the longest window that a variant fills */
    CHART_COUNT
} StudyChart;

/* The charts' data lives in `arena`. A chart with nothing to show has no series. */
Status study_charts(const Study *study, const Findings *findings, Arena *arena, Chart charts[CHART_COUNT],
                    Error *error);

#endif
