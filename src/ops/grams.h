/* Counts of a text's n-grams, as the ops read them. tokens/ngram.h makes them.
 *
 * They form a tree. The root is the empty string, and the children of a gram are the grams that are one token
 * longer, so they are also what followed it. The grams lie in one array, by length and then alphabetically,
 * and so the children of gram i are those from grams[i].children up to grams[i + 1].children. */
#ifndef OPS_GRAMS_H
#define OPS_GRAMS_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_NGRAM = 12 }; /* tokens of context */

typedef struct {
    uint32_t children;
    uint16_t last; /* the gram's last token */
    /* For the longest grams, how often it occurs, up to 65,535. For the others, after how many different
     * tokens: a short context matters only where the longer one is new (Kneser and Ney, 1995). */
    uint16_t count;
} Gram;

typedef struct {
    Gram *grams; /* [size + 1]: the last only ends the children of the one before it */
    uint32_t size;
    int order; /* the longest context; the longest grams have one more token */
    float discounts[MAX_NGRAM + 1]
                   [4]; /* by the context's length: what a count of 0, 1, 2, and more gives up */
    Gram *training;     /* NULL, or a copy in which the text that is being trained on is not counted */
    uint32_t *lowered;  /* the grams whose counts differ there, once for each that they are lower */
    size_t lowered_count;
    int owners;
} Ngrams;

/* The gram that is `parent` and then `token`, or 0 if there is none. */
static inline uint32_t gram_child(const Gram *grams, uint32_t parent, int32_t token) {
    uint32_t at = grams[parent].children, count = grams[parent + 1].children - at;
    if (count == 0)
        return 0;
    for (; count > 1; count -= count / 2)
        at += grams[at + count / 2].last <= token ? count / 2 : 0;
    return grams[at].last == token ? at : 0;
}

/* The grams that end at some place in a text, by length. Zeroed, it is the start of one. */
typedef struct {
    uint32_t grams[MAX_NGRAM + 2];
    int longest;
} Suffixes;

/* Moves on by one token, and keeps grams of at most `limit`. */
static inline void suffixes_advance(Suffixes *suffixes, const Gram *grams, int32_t token, int limit) {
    suffixes->longest += suffixes->longest < limit;
    for (int length = suffixes->longest; length > 0; length--) {
        suffixes->grams[length] = gram_child(grams, suffixes->grams[length - 1], token);
        if (!suffixes->grams[length])
            suffixes->longest = length - 1;
        __builtin_prefetch(&grams[grams[suffixes->grams[length]].children]);
    }
}

#endif
