/* The files that a finished study leaves beside its runs. */
#ifndef STUDY_STUDY_REPORT_H
#define STUDY_STUDY_REPORT_H

#include "study/findings.h"

/* Writes results.csv, report.html and chart.svg into the study's folder. */
Status study_report_write(const Study *study, const Findings *findings, Error *error);

#endif
