/* From logits to one character. */
#ifndef SAMPLE_CHOOSE_H
#define SAMPLE_CHOOSE_H

#include <stdint.h>

/* Applied in this order. */
typedef struct {
    double temperature; /* divides the logits; 0 takes the likeliest */
    int top_k;          /* keeps the k likeliest; 0 keeps all */
    double top_p;       /* keeps the fewest likeliest whose probabilities reach p; 1 keeps all */
} Choice;

typedef struct {
    double weight;
    int32_t id;
} Candidate;

/* The id that a draw in [0, 1) picks from logits [size], never `banned` (-1 bans none) unless it is
 * the only one. Returns -1 if a logit is not finite. `scratch` has room for `size`. */
int32_t choose(const Choice *choice, const float *logits, int size, int32_t banned, double draw,
               Candidate *scratch);

#endif
