/* The loss of a text: consecutive windows of `context` inputs, each character after the first
 * predicted once, with dropout off. */
#ifndef STEP_EVALUATE_H
#define STEP_EVALUATE_H

#include "model/model.h"
#include "team/team.h"
#include "tokens/tokens.h"

typedef struct {
    int context;         /* 0: the model's */
    size_t max_windows;  /* if not 0 and the text has more: score this many, evenly spaced */
    double *by_position; /* if not NULL, gets the mean loss at each of `context` positions; NaN for none */
    Team *team;          /* if not NULL, the ranks share the windows, in a meeting that starts with a check */
    /* If not NULL, it is asked several times a second during a long text. True ends it with SCRAWL_STOPPED.
     */
    bool (*stop)(void *context);
    void *stop_context;
} EvaluateOptions;

typedef struct {
    double loss;       /* nats a character */
    size_t characters; /* predicted */
    size_t unknown;    /* of those, outside the vocabulary: each costs ln(vocabulary size) */
} Evaluation;

Status evaluate(const Model *model, const Machine *machine, const Tokens *text, EvaluateOptions options,
                Evaluation *result, Error *error);

#endif
