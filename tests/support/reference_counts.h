/* N-gram counts and what they predict, by searching the text anew for each question. */
#ifndef SUPPORT_REFERENCE_COUNTS_H
#define SUPPORT_REFERENCE_COUNTS_H

#include "tokens/ngram.h"

enum { REFERENCE_VOCABULARY = 20 };

typedef struct {
    Tokens text; /* of int32_t, below REFERENCE_VOCABULARY */
    int order;
    const bool *left_out; /* NULL, or for each place whether the grams that end there are not counted */
} ReferenceCounts;

/* Phrases of a few tokens in a seeded order, so that long grams repeat. Free it with tokens_free. */
Tokens phrases(size_t count, int vocabulary, uint64_t seed);

/* As Gram.count. */
int reference_count(const ReferenceCounts *counts, const int32_t *gram, int length);

/* Fills p with what follows ids[t], under contexts of up to `longest` tokens. The discounts are `table`'s. */
void reference_kneser_ney(const ReferenceCounts *counts, const Ngrams *table, const int32_t *ids, int t,
                          int longest, int vocabulary, double *p);

/* Adds the counts of the window to p. */
void reference_window(const int32_t *ids, int t, int vocabulary, double *p);

#endif
