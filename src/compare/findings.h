/* What a finished study shows, in figures and in words. */
#ifndef COMPARE_FINDINGS_H
#define COMPARE_FINDINGS_H

#include "compare/statistics.h"
#include "compare/study.h"

/* One variant over all seeds, in the study's unit. */
typedef struct {
    int diverged; /* on how many seeds. If on any, it has no mean and is compared with nothing. */
    Summary loss;
    double seconds; /* of a run, on average */
    Summary reach[REACH_LEVELS];
} Outcomes;

typedef struct {
    Outcomes variants[MAX_VARIANTS];
    int best; /* the variant of the lowest mean loss; -1 if all diverged */
    /* The pairs of variants that did not diverge. The best is picked after seeing the losses, so the
     * intervals allow for every pair, and not only for those with the best. */
    int comparisons;
    Buffer verdict; /* one sentence */
    Buffer remarks; /* how the comparison was made, a line each */
} Findings;

/* Free the findings whatever the status. */
Status findings_draw(const Study *study, Findings *findings, Error *error);

void findings_free(Findings *findings);

/* The loss of variant a minus that of b; NaN if either diverged. */
Interval findings_difference(const Study *study, const Findings *findings, int a, int b);

typedef struct {
    char text[32];
} NatsText;

/* Four decimals, but a difference that is not zero never reads as zero. */
NatsText nats_text(double nats, bool with_sign);

#endif
