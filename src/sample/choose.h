/* From logits to one token. */
#ifndef SAMPLE_CHOOSE_H
#define SAMPLE_CHOOSE_H

#include <stdint.h>

/* `min_p` and `repeat_penalty` mean what they do in llama.cpp, which applies both before the temperature. */
typedef struct {
    double temperature;    /* divides the logits; 0 takes the likeliest */
    int top_k;             /* keeps the k likeliest; 0 keeps all */
    double top_p;          /* of those, keeps the fewest whose tempered probabilities reach p; 1 keeps all */
    double min_p;          /* of those, keeps what is at least this share of the likeliest; 0 keeps all */
    double repeat_penalty; /* first of all, divides a recent token's logit, or multiplies a negative one */
} Choice;

/* What there is to choose from. */
typedef struct {
    const float *logits; /* [size] */
    int size;
    int32_t banned;        /* never chosen unless it is the only one; -1 bans none */
    const int32_t *recent; /* in any order; a token is penalised once, however often it is here */
    int recent_count;
} Prediction;

typedef struct {
    double weight;
    int32_t id;
} Candidate;

/* The id that a draw in [0, 1) picks, or -1 if a logit is not finite. `scratch` has room for every id. */
int32_t choose(const Choice *choice, const Prediction *prediction, double draw, Candidate *scratch);

#endif
