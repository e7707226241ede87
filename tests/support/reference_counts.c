#include "support/reference_counts.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"

Tokens phrases(size_t count, int vocabulary, uint64_t seed) {
    int32_t *ids = calloc(count, sizeof *ids);
    for (size_t at = 0, draw = 0; at < count; draw++) {
        uint64_t phrase = random_bits(seed, draw) % 24;
        for (uint64_t i = 0; i <= phrase % 7 && at < count; i++)
            ids[at++] = (int32_t)(random_bits(phrase, i) % (uint64_t)vocabulary);
    }
    return (Tokens){.ids = ids, .count = count, .id_bytes = sizeof *ids};
}

int reference_count(const ReferenceCounts *counts, const int32_t *gram, int length) {
    const int32_t *text = counts->text.ids;
    size_t n = counts->text.count;
    bool before[REFERENCE_VOCABULARY] = {0};
    int occurrences = 0, predecessors = 0;
    for (size_t end = 0; end < n; end++) {
        bool there = !counts->left_out || !counts->left_out[end];
        for (int i = 0; there && i < length; i++)
            there = text[(end + 16 * n - (size_t)i) % n] == gram[length - 1 - i];
        int32_t token = text[(end + 16 * n - (size_t)length) % n];
        occurrences += there;
        predecessors += there && !before[token];
        before[token] |= there;
    }
    return length > counts->order ? occurrences : predecessors;
}

void reference_kneser_ney(const ReferenceCounts *counts, const Ngrams *table, const int32_t *ids, int t,
                          int longest, int vocabulary, double *p) {
    for (int c = 0; c < vocabulary; c++)
        p[c] = 1.0 / vocabulary;
    for (int length = 0; length <= MIN(longest, t + 1); length++) {
        int32_t gram[MAX_NGRAM + 1];
        memcpy(gram, ids + t + 1 - length, (size_t)length * sizeof *gram);
        double own[REFERENCE_VOCABULARY], total = 0, spare = 0;
        for (int c = 0; c < vocabulary; c++) {
            gram[length] = c;
            int count = reference_count(counts, gram, length + 1);
            double discount = count ? table->discounts[length][MIN(count, 3)] : 0;
            own[c] = count - discount;
            total += count;
            spare += discount;
        }
        for (int c = 0; total > 0 && c < vocabulary; c++)
            p[c] = (own[c] + spare * p[c]) / total;
    }
}

void reference_window(const int32_t *ids, int t, int vocabulary, double *p) {
    const int lengths[] = {2, 3, 4, 6, 10};
    const double spares[] = {20, 8, 4, 3, 2};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        double own[REFERENCE_VOCABULARY] = {0}, total = 0;
        for (int end = lengths[i] - 1; end < t; end++)
            if (ids[end + 1] >= 0 && memcmp(ids + end + 1 - lengths[i], ids + t + 1 - lengths[i],
                                            (size_t)lengths[i] * sizeof *ids) == 0) {
                own[ids[end + 1]]++;
                total++;
            }
        for (int c = 0; c < vocabulary; c++)
            p[c] = (own[c] + spares[i] * p[c]) / (total + spares[i]);
    }
}
