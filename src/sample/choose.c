#include "sample/choose.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* Ties go to the lower id, so the order is the same under any qsort. */
static int likeliest_first(const void *a, const void *b) {
    const Candidate *left = a, *right = b;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return left->id - right->id;
}

static double total_weight(const Candidate *candidates, int count) {
    double total = 0;
    for (int i = 0; i < count; i++)
        total += candidates[i].weight;
    return total;
}

/* How many of the sorted candidates it takes to reach the share `p` of their weight. */
static int nucleus_size(const Candidate *candidates, int count, double p) {
    double missing = p * total_weight(candidates, count);
    int kept = 0;
    do
        missing -= candidates[kept++].weight;
    while (kept < count && missing > 0);
    return kept;
}

int32_t choose(const Choice *choice, const float *logits, int size, int32_t banned, double draw,
               Candidate *scratch) {
    int count = 0, best = 0;
    for (int32_t id = 0; id < size; id++) {
        if (!isfinite(logits[id]))
            return -1;
        if (id == banned && size > 1)
            continue;
        scratch[count] = (Candidate){logits[id], id};
        best = scratch[count].weight > scratch[best].weight ? count : best;
        count++;
    }
    Candidate likeliest = scratch[best];
    if (choice->temperature == 0)
        return likeliest.id;

    bool cuts_at_k = choice->top_k > 0 && choice->top_k < count;
    if (cuts_at_k || choice->top_p < 1)
        qsort(scratch, (size_t)count, sizeof *scratch, likeliest_first);
    if (cuts_at_k)
        count = choice->top_k;
    /* A softmax without its division: with the largest logit subtracted, no weight exceeds 1. */
    for (int i = 0; i < count; i++)
        scratch[i].weight = exp((scratch[i].weight - likeliest.weight) / choice->temperature);
    if (choice->top_p < 1)
        count = nucleus_size(scratch, count, choice->top_p);

    double left = draw * total_weight(scratch, count);
    for (int i = 0; i < count; i++) {
        left -= scratch[i].weight;
        if (left < 0)
            return scratch[i].id;
    }
    return likeliest.id; /* rounding left a sliver over */
}
