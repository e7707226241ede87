/* What counting predicts.                  ids: [batch, rows]; evidence: [batch, rows, see ops/evidence.h]
 *
 * A source is a list of what followed the last k tokens: in the training text, for k = 0 to the order, and
 * then earlier in this same window, for a few k. Starting from a uniform p, each source in turn gives its
 * tokens c a mass m(c), and leaves a spare mass s to all that was known before:
 *
 *   p'(c) = (m(c) + s p(c)) / (sum m + s)
 *
 * In the text, m is a count less its discount, and s the sum of the discounts: this is interpolated
 * Kneser-Ney smoothing. In the window, m is the count and s a constant. Up to a term that is the same for all
 * c, and that a softmax ignores, each source adds one vote to log p, which is zero for any token that it does
 * not name:
 *
 *   log p'(c) = log p(c) + log(1 + m(c) / (s p(c)))
 *
 * A row holds the last log p, the votes, and facts about how much each source has seen. Nothing here is
 * learned, so there is no backward pass. A row reads no token after its own, and none before the window
 * or before its document.
 */
#include "ops/evidence.h"

#include <string.h>

#include "autograd/span.h"
#include "ops/documents.h"
#include "ops/history.h"

static const struct {
    int length;
    float spare;
} WINDOW[WINDOW_SOURCES] = {{2, 20}, {3, 8}, {4, 4}, {6, 3}, {10, 2}};

enum {
    MOST_MATCHES = 64, /* the latest are enough, and a row's cost then does not grow with the window */
    PAIR_BUCKETS = 2048
};

typedef struct {
    const Ngrams *ngrams;
    int vocabulary, sources;
    bool training;
} Options;

/* p as it is being built: the row's log_p holds p * mass until the end, so that a source touches only the
 * tokens that it names. */
typedef struct {
    EvidenceRow row;
    int vocabulary, vote_count;
    float mass;
} Mixture;

typedef struct {
    int kinds;
    float total, most, spare;
} Summary;

/* Returns the factor on the source's masses. */
static float open_source(Mixture *mixture, int source, Summary summary, float own_mass) {
    if (mixture->mass > 1e15F) {
        for (int c = 0; c < mixture->vocabulary; c++)
            mixture->row.log_p[c] = mixture->row.log_p[c] / mixture->mass + 1e-20F;
        mixture->mass = 1;
    }
    float *facts = mixture->row.facts + (size_t)source * FACTS, factor = mixture->mass / summary.spare;
    facts[0] = 1 + summary.total;
    facts[1] = 1 + (float)summary.kinds;
    facts[2] = 1 + 6 * summary.most / summary.total;
    mixture->row.counts[source] = summary.kinds <= MOST_VOTES ? (float)summary.kinds : 0;
    mixture->mass += factor * own_mass;
    return factor;
}

static inline void give(Mixture *mixture, int token, float amount, bool votes) {
    if (votes) {
        mixture->row.tokens[mixture->vote_count] = (float)token;
        mixture->row.votes[mixture->vote_count++] = 1 + amount / mixture->row.log_p[token];
    }
    mixture->row.log_p[token] += amount;
}

static void add_text_source(Mixture *mixture, int length, const Gram *grams, uint32_t context,
                            const float discounts[4]) {
    const Gram *first = grams + grams[context].children, *end = grams + grams[context + 1].children;
    uint32_t total = 0;
    int most = 0, kinds = 0, several = 0, many = 0;
    for (const Gram *gram = first; gram < end; gram++) {
        total += gram->count;
        most = MAX(most, gram->count);
        kinds += gram->count > 0;
        several += gram->count > 1;
        many += gram->count > 2;
    }
    if (total == 0)
        return;
    float spare = discounts[1] * (float)(kinds - several) + discounts[2] * (float)(several - many) +
                  discounts[3] * (float)many;
    float factor = open_source(mixture, length, (Summary){kinds, (float)total, (float)most, spare},
                               (float)total - spare);
    for (const Gram *gram = first; gram < end; gram++)
        if (gram->count)
            give(mixture, gram->last, factor * ((float)gram->count - discounts[MIN(gram->count, 3)]),
                 kinds <= MOST_VOTES);
}

/* The tokens that followed earlier places like position t, and by source how often. */
typedef struct {
    int kinds;
    int32_t tokens[MOST_MATCHES];
    uint8_t counts[MOST_MATCHES][WINDOW_SOURCES];
} Matches;

/* Among the positions from `start` on. earlier[t] is the last position before t that ends in a pair of the
 * same bucket, or 0. */
static void find_matches(const int32_t *ids, int start, int t, const int32_t *earlier, int vocabulary,
                         Matches *matches) {
    matches->kinds = 0;
    for (int at = earlier[t], seen = 0; at > start && seen < MOST_MATCHES; at = earlier[at], seen++) {
        int length = 0, kind = 0;
        while (length <= MIN(at - start, WINDOW[WINDOW_SOURCES - 1].length - 1) &&
               ids[at - length] == ids[t - length])
            length++;
        if (length < WINDOW[0].length || ids[at + 1] < 0 || ids[at + 1] >= vocabulary)
            continue;
        while (kind < matches->kinds && matches->tokens[kind] != ids[at + 1])
            kind++;
        if (kind == matches->kinds)
            memset(matches->counts[matches->kinds++], 0, WINDOW_SOURCES);
        matches->tokens[kind] = ids[at + 1];
        for (int i = 0; i < WINDOW_SOURCES; i++)
            matches->counts[kind][i] += length >= WINDOW[i].length;
    }
}

static void add_window_sources(Mixture *mixture, int first_source, const Matches *matches) {
    for (int i = 0; i < WINDOW_SOURCES; i++) {
        int total = 0, most = 0, kinds = 0;
        for (int kind = 0; kind < matches->kinds; kind++) {
            total += matches->counts[kind][i];
            most = MAX(most, matches->counts[kind][i]);
            kinds += matches->counts[kind][i] > 0;
        }
        if (total == 0)
            return;
        Summary summary = {kinds, (float)total, (float)most, WINDOW[i].spare};
        float factor = open_source(mixture, first_source + i, summary, (float)total);
        for (int kind = 0; kind < matches->kinds; kind++)
            if (matches->counts[kind][i])
                give(mixture, matches->tokens[kind], factor * (float)matches->counts[kind][i],
                     kinds <= MOST_VOTES);
    }
}

static void link_pairs(const int32_t *ids, int end, int32_t *earlier) {
    int32_t latest[PAIR_BUCKETS] = {0};
    earlier[0] = 0;
    for (int t = 1; t < end; t++) {
        uint32_t bucket = ((uint32_t)ids[t - 1] * 0x9e3779b1U + (uint32_t)ids[t] * 0x85ebca6bU) >> 21;
        earlier[t] = latest[bucket];
        latest[bucket] = t;
    }
}

/* The empty context names nearly every token, and is the same for all rows, so they start from a copy of
 * this. */
static Mixture first_mixture(const Options *options, const Gram *grams, float *memory) {
    EvidenceRow row = evidence_at(memory, options->vocabulary, options->sources);
    for (float *value = memory; value < row.tokens; value++)
        *value = value < row.counts ? 1 : 0;
    Mixture mixture = {.row = row, .vocabulary = options->vocabulary, .mass = (float)options->vocabulary};
    if (grams)
        add_text_source(&mixture, 0, grams, 0, options->ngrams->discounts[0]);
    return mixture;
}

static Mixture copy_mixture(Mixture mixture, EvidenceRow row) {
    memcpy(row.log_p, mixture.row.log_p,
           (size_t)(row.tokens + mixture.vote_count - row.log_p) * sizeof(float));
    memcpy(row.votes, mixture.row.votes, (size_t)mixture.vote_count * sizeof(float));
    mixture.row = row;
    return mixture;
}

/* Rows `first` up to `end` of one sequence. */
static void gather_sequence(const Node *node, size_t sequence, int first, int end, float *scratch) {
    const Options *options = node->options;
    const Ngrams *ngrams = options->ngrams;
    const Gram *grams = !ngrams                                 ? NULL
                        : options->training && ngrams->training ? ngrams->training
                                                                : ngrams->grams;
    const int32_t *ids = tensor_ids(node->inputs[0]) + sequence * node->inputs[0]->shape.rows;
    const Tensor *starts = node->inputs[1];
    size_t first_row = sequence * node->output->shape.rows;
    int position = node->tape->position, vocabulary = options->vocabulary, sources = options->sources;
    Mixture opening = first_mixture(options, grams, scratch);
    int32_t *earlier = (int32_t *)scratch + node->output->shape.cols;
    link_pairs(ids, position + end, earlier);
    Suffixes suffixes = {0};
    int start = document_start(starts, first_row + first);
    for (int t = MAX(start, position + first - MAX_NGRAM); grams && t < position + first; t++)
        suffixes_advance(&suffixes, grams, ids[t], ngrams->order);
    for (int t = position + first; t < position + end; t++) {
        EvidenceRow row = evidence_row(node->output, first_row + t - position, vocabulary, sources);
        start = document_start(starts, first_row + t - position);
        suffixes.longest = MIN(suffixes.longest, t - start);
        if (grams) /* first, so that its prefetches have time */
            suffixes_advance(&suffixes, grams, ids[t], ngrams->order);
        Matches matches;
        find_matches(ids, start, t, earlier, vocabulary, &matches);
        Mixture mixture = copy_mixture(opening, row);
        for (int length = 1; grams && length <= suffixes.longest; length++)
            add_text_source(&mixture, length, grams, suffixes.grams[length], ngrams->discounts[length]);
        add_window_sources(&mixture, sources - WINDOW_SOURCES, &matches);
        node_kernels(node)->logarithm(row.log_p, row.log_p, 1 / mixture.mass, vocabulary);
        node_kernels(node)->logarithm(row.facts, row.facts, 1, (size_t)sources * FACTS);
        node_kernels(node)->logarithm(row.votes, row.votes, 1, mixture.vote_count);
    }
}

static void gather_rows(const Node *node, Span span) {
    size_t rows = node->output->shape.rows, end = span.first + span.count;
    float *scratch = node->scratch + node->scratch_size / node->tape->machine.threads * span.worker;
    for (size_t row = span.first; row < end; row += rows - row % rows)
        gather_sequence(node, row / rows, (int)(row % rows), (int)MIN(rows, end - row + row % rows), scratch);
}

static void gather(const Node *node) {
    node_spread_rows(node, gather_rows);
}

static const Op gathering = {"evidence", gather, NULL, ALL_INPUTS | OUTPUT};

Tensor *evidence_gather(Tape *tape, Tensor *ids, const Ngrams *ngrams, int order, int vocabulary,
                        bool training) {
    if (!tape_accepts(tape, &gathering, "i", &ids))
        return NULL;
    Options options = {ngrams, vocabulary, evidence_sources(order), training};
    Shape shape = {ids->shape.batch, ids->shape.rows, evidence_width(vocabulary, options.sources)};
    Node *node = tape_record(tape, &gathering, (Tensor *[MAX_INPUTS]){history_of(tape, ids), tape->starts},
                             shape, &options, sizeof options);
    if (!node)
        return NULL;
    node->scratch_size = (size_t)tape->machine.threads * size_add(shape.cols, tape_positions(tape, ids));
    node->output->fixed = true;
    return node->output;
}

/* The network reads p and the facts, scaled to about the size of its other inputs. */
static void hint_rows(const Node *node, Span span) {
    const float P_SCALE = 3, FACT_SCALE = 0.25F;
    const Options *options = node->options;
    const Kernels *kernels = node_kernels(node);
    size_t vocabulary = options->vocabulary;
    for (size_t i = span.first; i < span.first + span.count; i++) {
        EvidenceRow row = evidence_row(node->inputs[0], i, options->vocabulary, options->sources);
        float *hints = node->output->values + i * node->output->shape.cols;
        kernels->softmax(hints, row.log_p, vocabulary);
        kernels->combine(hints, P_SCALE, hints, 0, hints, vocabulary);
        kernels->combine(hints + vocabulary, FACT_SCALE, row.facts, 0, row.facts,
                         (size_t)options->sources * FACTS);
    }
}

static void hint(const Node *node) {
    node_spread_rows(node, hint_rows);
}

static const Op hinting = {"hints", hint, NULL, ALL_INPUTS | OUTPUT};

Tensor *evidence_hints(Tape *tape, Tensor *evidence, int order, int vocabulary) {
    if (!tape_accepts(tape, &hinting, "f", &evidence))
        return NULL;
    Options options = {.vocabulary = vocabulary, .sources = evidence_sources(order)};
    Shape shape = {evidence->shape.batch, evidence->shape.rows, vocabulary + options.sources * FACTS};
    return node_output(
        tape_record(tape, &hinting, (Tensor *[MAX_INPUTS]){evidence}, shape, &options, sizeof options));
}
