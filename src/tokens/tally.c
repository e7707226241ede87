#include "tokens/tally.h"

#include <stdlib.h>

#include "base/sizes.h"

/* Linear probing. */
static Counter *slot_of(const Tally *tally, uint64_t key) {
    size_t at = (size_t)(key >> tally->shift);
    while (tally->slots[at].key && tally->slots[at].key != key)
        at = (at + 1) & (tally->capacity - 1);
    return &tally->slots[at];
}

Status tally_reserve(Tally *tally, size_t more, Error *error) {
    size_t needed = size_add(tally->used, more);
    if (tally->slots && needed <= tally->capacity / 4 * 3)
        return SCRAWL_OK;
    Tally grown = {.capacity = 1 << 12, .used = tally->used, .shift = 64 - 12};
    for (; needed > grown.capacity / 4 * 3 && grown.capacity < SIZE_MAX / 4; grown.shift--)
        grown.capacity *= 2;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return FAIL_NO_MEMORY(error, "counting the text");
    for (size_t i = 0; tally->slots && i < tally->capacity; i++)
        if (tally->slots[i].key)
            *slot_of(&grown, tally->slots[i].key) = tally->slots[i];
    free(tally->slots);
    *tally = grown;
    return SCRAWL_OK;
}

Counter *tally_find(const Tally *tally, uint64_t hash) {
    Counter *counter = tally->slots ? slot_of(tally, MAX(hash, 1)) : NULL;
    return counter && counter->key ? counter : NULL;
}

Counter *tally_add(Tally *tally, uint64_t hash) {
    Counter *counter = slot_of(tally, MAX(hash, 1));
    tally->used += !counter->key;
    counter->key = MAX(hash, 1);
    return counter;
}

void tally_free(Tally *tally) {
    free(tally->slots);
    *tally = (Tally){0};
}
