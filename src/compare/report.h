/* The files that a finished study leaves beside its runs. */
#ifndef COMPARE_REPORT_H
#define COMPARE_REPORT_H

#include "compare/findings.h"

/* Writes results.csv, report.html and chart.svg into the study's folder. */
Status study_report_write(const Study *study, const Findings *findings, Error *error);

#endif
