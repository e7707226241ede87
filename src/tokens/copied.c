/* The sample is short and the training text may be huge. So the sample's passages go into a table, and
 * the training text streams past it once. */
#include "tokens/copied.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "tokens/tally.h"

enum { ENDINGS = 1 << 17 };

/* Cuts a stream of ids into passages: whole lines, or every run of COPIED_MIN_RUN. The hash of a run
 * is the XOR of its characters' random codes, each rotated by its age, so it can be rolled forward. */
typedef struct {
    bool lines;
    int32_t newline;
    size_t length; /* of the line, or of the stream */
    uint64_t rolling, codes[COPIED_MIN_RUN];
} Cutter;

_Static_assert(COPIED_MIN_RUN < 64, "a code must leave the hash before it has rotated all the way round");

static uint64_t rotate(uint64_t bits, int by) {
    return bits << by | bits >> (64 - by);
}

static uint64_t mix(uint64_t hash, int32_t id) {
    hash = (hash + (uint32_t)id + 1) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

/* Whether a passage ends with this id; if so, gives its hash. */
static inline bool cut(Cutter *cutter, int32_t id, uint64_t *hash) {
    if (cutter->lines) {
        bool ends = id == cutter->newline, whole = ends && cutter->length > 0;
        *hash = cutter->rolling;
        cutter->rolling = ends ? 0 : mix(cutter->rolling, id);
        cutter->length = ends ? 0 : cutter->length + 1;
        return whole;
    }
    uint64_t code = mix(0, id);
    uint64_t *oldest = &cutter->codes[cutter->length++ % COPIED_MIN_RUN];
    *hash = cutter->rolling = rotate(cutter->rolling, 1) ^ rotate(*oldest, COPIED_MIN_RUN) ^ code;
    *oldest = code;
    return cutter->length >= COPIED_MIN_RUN;
}

/* The sample as it was written, not normalised, and with its last line ended if it is one of a list. */
static Status read_sample(const Tokenizer *tokenizer, bool lines, const char *sample, size_t size,
                          int32_t **ids, size_t *count, Error *error) {
    uint32_t *symbols = calloc(size + 1, sizeof *symbols);
    if (!symbols)
        return FAIL_NO_MEMORY(error, "the sample");
    size_t found = 0;
    for (size_t at = 0; at < size;) {
        uint32_t symbol;
        int length = symbol_parse(sample + at, size - at, tokenizer_is_bytes(tokenizer), &symbol);
        symbols[found++] = length ? symbol : 0; /* no text of characters has a NUL */
        at += (size_t)MAX(length, 1);
    }
    symbols[found] = '\n';
    Status status = tokenizer_encode_symbols(tokenizer, symbols, found + lines, ids, count, error);
    free(symbols);
    return status;
}

static void list_passages(Cutter cutter, const int32_t *ids, size_t count, Tally *passages) {
    uint64_t hash;
    for (size_t i = 0; i < count; i++)
        if (cut(&cutter, ids[i], &hash))
            tally_add(passages, hash);
}

static void mark_passages(Cutter cutter, const Tokens *training, const Tally *passages) {
    /* A bit for each ending of a hash: this stays in the cache, and answers for nearly every passage. */
    uint64_t endings[ENDINGS / 64] = {0};
    for (size_t i = 0; i < passages->capacity; i++)
        endings[passages->slots[i].key % ENDINGS / 64] |= UINT64_C(1) << passages->slots[i].key % 64;
    for (size_t first = 0; first < training->count; first += TOKEN_BLOCK) {
        int32_t ids[TOKEN_BLOCK];
        size_t count = MIN(TOKEN_BLOCK, training->count - first);
        tokens_read(training, first, count, ids);
        for (size_t i = 0; i < count; i++) {
            uint64_t hash;
            if (!cut(&cutter, ids[i], &hash) || !(endings[hash % ENDINGS / 64] >> hash % 64 & 1))
                continue;
            Counter *passage = tally_find(passages, hash);
            if (passage)
                passage->count = 1;
        }
    }
}

static double marked_share(Cutter cutter, const int32_t *ids, size_t count, const Tally *passages) {
    size_t total = 0, copied = 0, covered_to = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash;
        bool whole = cut(&cutter, ids[i], &hash);
        total += whole || !cutter.lines;
        if (whole && tally_find(passages, hash)->count) {
            copied += cutter.lines ? 1 : MIN(COPIED_MIN_RUN, i + 1 - covered_to);
            covered_to = i + 1;
        }
    }
    return total ? (double)copied / (double)total : 0;
}

Status copied_share(const Corpus *corpus, bool lines, const char *sample, size_t size, double *share,
                    Error *error) {
    int32_t *ids = NULL;
    size_t count = 0;
    TRY(read_sample(&corpus->tokenizer, lines, sample, size, &ids, &count, error));
    Cutter cutter = {.lines = lines, .newline = tokenizer_line_end(&corpus->tokenizer)};
    Tally passages = {0};
    Status status = tally_reserve(&passages, count, error);
    if (status == SCRAWL_OK) {
        list_passages(cutter, ids, count, &passages);
        mark_passages(cutter, &corpus->training, &passages);
        *share = marked_share(cutter, ids, count, &passages);
    }
    tally_free(&passages);
    free(ids);
    return status;
}
