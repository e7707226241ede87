/* Counters for runs of characters, found by a 64-bit hash of the run. Among a few million runs, the
 * chance that any two share a hash is below one in a million, so the runs themselves are not kept.
 * A zeroed Tally is empty and ready. */
#ifndef TOKENS_TALLY_H
#define TOKENS_TALLY_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    uint64_t key; /* 0: a free slot */
    uint32_t count;
} Counter;

typedef struct {
    Counter *slots;
    size_t capacity, used;
    int shift; /* a key's top bits choose its first slot */
} Tally;

/* Makes room for `more` new counters, which moves the old ones. */
Status tally_reserve(Tally *tally, size_t more, Error *error);

/* The counter of a hash, or NULL. */
Counter *tally_find(const Tally *tally, uint64_t hash);

/* The counter of a hash, new if need be. There must be room. */
Counter *tally_add(Tally *tally, uint64_t hash);

void tally_free(Tally *tally);

#endif
