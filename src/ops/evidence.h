/* Three ops that let a network build on counting: evidence.c counts, and weigh.c learns how far to trust it.
 */
#ifndef OPS_EVIDENCE_H
#define OPS_EVIDENCE_H

#include "autograd/tape.h"
#include "ops/grams.h"

enum {
    WINDOW_SOURCES = 5, /* lengths of context that are looked up in the window */
    FACTS = 3,          /* about each source */
    MOST_VOTES = 16     /* a source that names more tokens than this has no weight of its own */
};

static inline int evidence_sources(int order) {
    return order + 1 + WINDOW_SOURCES;
}

/* One row of the evidence tensor, all floats. The votes of the sources lie one after the other. */
typedef struct {
    float *log_p;  /* [vocabulary] */
    float *facts;  /* [sources, FACTS] */
    float *counts; /* [sources]: how many votes each has */
    float *tokens, *votes;
} EvidenceRow;

static inline int evidence_width(int vocabulary, int sources) {
    return vocabulary + sources * (FACTS + 1 + 2 * MOST_VOTES);
}

static inline EvidenceRow evidence_at(float *log_p, int vocabulary, int sources) {
    float *facts = log_p + vocabulary;
    float *counts = facts + (size_t)sources * FACTS, *tokens = counts + sources;
    return (EvidenceRow){log_p, facts, counts, tokens, tokens + (size_t)sources * MOST_VOTES};
}

static inline EvidenceRow evidence_row(const Tensor *evidence, size_t row, int vocabulary, int sources) {
    return evidence_at(evidence->values + row * (size_t)evidence->shape.cols, vocabulary, sources);
}

/* What counting predicts after each of ids [batch, rows]. `ngrams` has at most this order, and NULL is a
 * table of nothing. With `training`, it reads the table's training copy. */
Tensor *evidence_gather(Tape *tape, Tensor *ids, const Ngrams *ngrams, int order, int vocabulary,
                        bool training);

/* The same as a network's input: [batch, rows, vocabulary + sources * FACTS]. */
Tensor *evidence_hints(Tape *tape, Tensor *evidence, int order, int vocabulary);

/* Adds it to logits [batch, rows, vocabulary], by weights [batch, rows, sources + 1]. */
Tensor *evidence_weigh(Tape *tape, Tensor *logits, Tensor *weights, Tensor *evidence);

#endif
