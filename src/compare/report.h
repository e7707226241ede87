/* The files that a finished study leaves beside its runs. */
#ifndef COMPARE_REPORT_H
#define COMPARE_REPORT_H

#include "compare/study.h"

/* Writes results.csv, report.html and chart.svg into the study's folder, and fills in its results. */
Status study_report(Study *study, Error *error);

#endif
