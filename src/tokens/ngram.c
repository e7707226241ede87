/* Interpolated Kneser-Ney smoothing. For a context h, and h' the same without its oldest character:
 *
 *   P(c | h) = (max(n(h c) - D, 0) + D kinds(h) P(c | h')) / n(h)
 *
 * n(h) sums n(h c) over c, and kinds(h) counts the c with n(h c) > 0. Below the empty context lies the
 * uniform distribution. For the longest contexts n counts occurrences; for shorter ones it counts the
 * distinct characters seen before h c, since those matter only where the longer context is new. Each
 * length has its discount D = n1 / (n1 + 2 n2), from how many of its counts are 1 and 2. */
#include "tokens/ngram.h"

#include <math.h>

#include "base/sizes.h"
#include "tokens/tally.h"

enum { HISTORY = NGRAM_ORDER - 1, MAX_COUNTERS = 3 << 20 /* 64 MB */ };

typedef struct {
    Tally tally;
    double ones[NGRAM_ORDER], twos[NGRAM_ORDER]; /* by the length of the context */
} Ngrams;

/* A block of a text, with the characters before it that its first contexts need. */
typedef struct {
    int32_t ids[HISTORY + TOKEN_BLOCK];
    int first, end;
} Block;

/* Block `index` of `taken` blocks, spread evenly over the text. */
static void read_block(const Tokens *tokens, size_t index, size_t taken, Block *block) {
    size_t blocks = size_round_up(tokens->count, TOKEN_BLOCK) / TOKEN_BLOCK;
    size_t start = index * blocks / taken * TOKEN_BLOCK, before = MIN(start, HISTORY);
    block->first = (int)before;
    block->end = (int)(before + MIN(TOKEN_BLOCK, tokens->count - start));
    tokens_read(tokens, start - before, (size_t)block->end, block->ids);
}

static size_t blocks_to_take(const Tokens *tokens, size_t limit) {
    return size_round_up(MIN(tokens->count, limit), TOKEN_BLOCK) / TOKEN_BLOCK;
}

static uint64_t hash_more(uint64_t hash, uint64_t number) {
    return (hash + number) * 0xd1342543de82ef95U; /* any large odd number with well-mixed bits */
}

/* Hashes the contexts of ids[at] by length, and returns the longest length. */
static int hash_contexts(const int32_t *ids, int at, uint64_t contexts[NGRAM_ORDER]) {
    int longest = MIN(at, HISTORY);
    contexts[0] = hash_more(0, 1);
    for (int length = 1; length <= longest; length++)
        contexts[length] = hash_more(contexts[length - 1], 2 * (uint64_t)ids[at - length]);
    return longest;
}

static uint64_t hash_followed(uint64_t context, int32_t id) {
    return hash_more(context, 2 * (uint64_t)id + 1);
}

/* The table outgrows the cache, so counters are asked for a few characters before they are needed. */
static void look_ahead(const Ngrams *ngrams, const Block *block, int at) {
    at = MIN(at + 8, block->end - 1);
    uint64_t contexts[NGRAM_ORDER];
    int longest = hash_contexts(block->ids, at, contexts);
    for (int length = MAX(longest - 1, 0); length <= longest; length++) {
        tally_prefetch(&ngrams->tally, contexts[length]);
        tally_prefetch(&ngrams->tally, hash_followed(contexts[length], block->ids[at]));
    }
}

static void count_character(Ngrams *ngrams, const int32_t *ids, int at) {
    uint64_t contexts[NGRAM_ORDER];
    for (int length = hash_contexts(ids, at, contexts); length >= 0; length--) {
        uint32_t count = ++tally_add(&ngrams->tally, hash_followed(contexts[length], ids[at]))->count;
        Counter *context = tally_add(&ngrams->tally, contexts[length]);
        context->count++;
        context->kinds += count == 1;
        ngrams->ones[length] += (count == 1) - (count == 2);
        ngrams->twos[length] += (count == 2) - (count == 3);
        if (count > 1)
            break; /* the shorter contexts have met this predecessor already */
    }
}

static Status count_text(Ngrams *ngrams, const Tokens *tokens, Error *error) {
    const size_t most_new = (size_t)2 * NGRAM_ORDER * TOKEN_BLOCK;
    size_t taken = blocks_to_take(tokens, NGRAM_MAX_TRAINING);
    for (size_t index = 0; index < taken && ngrams->tally.used + most_new <= MAX_COUNTERS; index++) {
        TRY(tally_reserve(&ngrams->tally, most_new, error));
        Block block;
        read_block(tokens, index, taken, &block);
        for (int at = block.first; at < block.end; at++) {
            look_ahead(ngrams, &block, at);
            count_character(ngrams, block.ids, at);
        }
    }
    return SCRAWL_OK;
}

static double predict(const Ngrams *ngrams, int vocabulary_size, const int32_t *ids, int at) {
    uint64_t contexts[NGRAM_ORDER];
    int longest = hash_contexts(ids, at, contexts);
    double probability = 1.0 / vocabulary_size;
    for (int length = 0; length <= longest; length++) {
        const Counter *context = tally_find(&ngrams->tally, contexts[length]);
        if (!context)
            break;
        const Counter *followed = tally_find(&ngrams->tally, hash_followed(contexts[length], ids[at]));
        double ones = MAX(ngrams->ones[length], 1); /* so that something is left for the unseen */
        double discount = ones / (ones + 2 * ngrams->twos[length]);
        double own = followed ? followed->count - discount : 0;
        probability = (own + discount * context->kinds * probability) / context->count;
    }
    return probability;
}

static double score_text(const Ngrams *ngrams, int vocabulary_size, const Tokens *tokens) {
    double sum = 0, predicted = 0;
    size_t taken = blocks_to_take(tokens, NGRAM_MAX_VALIDATION);
    for (size_t index = 0; index < taken; index++) {
        Block block;
        read_block(tokens, index, taken, &block);
        for (int at = MAX(block.first, 1); at < block.end; at++) {
            look_ahead(ngrams, &block, at);
            sum -= log(predict(ngrams, vocabulary_size, block.ids, at));
            predicted++;
        }
    }
    return sum / predicted;
}

Status ngram_loss(const Corpus *corpus, double *loss, Error *error) {
    if (corpus->validation.count < 2)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "there is no validation text to score; set `val-fraction` above 0");
    Ngrams ngrams = {0};
    Status status = count_text(&ngrams, &corpus->training, error);
    if (status == SCRAWL_OK)
        *loss = score_text(&ngrams, corpus->tokenizer.size, &corpus->validation);
    tally_free(&ngrams.tally);
    return status;
}
