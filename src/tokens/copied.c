/* The sample is short and the training text may be huge. So the sample's passages go into a table, and
 * the training text streams past it once. */
#include "tokens/copied.h"

#include "base/sizes.h"
#include "tokens/tally.h"

#define BASE UINT64_C(0x9e3779b97f4a7c15)

enum { SLOTS_A_PASSAGE = 16 }; /* so that nearly every search ends at once, at a free slot */

typedef enum { LIST, MARK, MEASURE } Job;

/* Cuts a text into passages, which are whole lines or every run of COPIED_MIN_RUN, and lists them, marks
 * those that are listed, or returns the share that is marked. The hash of a passage has its ids as the
 * digits of a number in BASE, modulo 2^64, so it can be rolled forward. */
static double scan(Job job, Tokens text, bool lines, int32_t newline, Tally *passages) {
    uint64_t rolling = 0, oldest_place = 1;
    for (int i = 0; i < COPIED_MIN_RUN; i++)
        oldest_place *= BASE;
    size_t total = 0, copied = 0, covered_to = 0;
    for (size_t i = 0; i < text.count; i++) {
        int32_t id = token_at(&text, i);
        bool whole = lines ? id == newline && rolling : i + 1 >= COPIED_MIN_RUN;
        if (!lines && i >= COPIED_MIN_RUN)
            rolling -= (uint64_t)(token_at(&text, i - COPIED_MIN_RUN) + 2) * oldest_place;
        uint64_t hash = (rolling + (uint64_t)(id + 2)) * BASE; /* no digit is 0, even TOKEN_UNKNOWN's */
        rolling = lines && id == newline ? 0 : hash;
        total += whole || !lines;
        Counter *passage = !whole        ? NULL
                           : job == LIST ? tally_add(passages, hash)
                                         : tally_find(passages, hash);
        if (passage && job == MARK)
            passage->count = 1;
        if (passage && passage->count) {
            copied += lines ? 1 : MIN(COPIED_MIN_RUN, i + 1 - covered_to);
            covered_to = i + 1;
        }
    }
    return total ? (double)copied / (double)total : 0;
}

Status copied_share(const Corpus *corpus, bool lines, const char *sample, size_t size, double *share,
                    Error *error) {
    Tokens written = {0};
    Tally passages = {0};
    Status status = tokenizer_encode_verbatim(&corpus->tokenizer, sample, size, lines, &written, error);
    if (status == SCRAWL_OK)
        status = tally_reserve(&passages, SLOTS_A_PASSAGE * written.count, error);
    int32_t newline = tokenizer_line_end(&corpus->tokenizer);
    for (Job job = LIST; job <= MEASURE && status == SCRAWL_OK; job++)
        *share = scan(job, job == MARK ? corpus->training : written, lines, newline, &passages);
    tally_free(&passages);
    tokens_free(&written);
    return status;
}
