#include "tokens/batches.h"

#include <string.h>

#include "base/random.h"
#include "base/sizes.h"

enum { FEISTEL_ROUNDS = 6 };

/* Of the windows that fall within this many lengths of a long document's start, one in so many moves there.
 * An opening is then seen up to three times as often as any other passage: enough to learn how documents
 * begin, and not so often that the first pages of a few books would be learned by heart. */
enum { OPENING_REACH = 8, OPENING_ODDS = 4 };

/* Item `index` of a random permutation of 0 .. count - 1, with no table. A Feistel network permutes
 * the numbers of 2 * half bits, whatever its round function. Applying it again until the result is
 * below `count` walks along a cycle of that permutation, and so permutes the smaller range. */
static uint64_t permute(uint64_t stream, uint64_t index, uint64_t count) {
    int half = 2;
    while ((count - 1) >> half >> half)
        half++;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    do {
        uint64_t left = index >> half, right = index & mask;
        for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++) {
            uint64_t mixed = left ^ (random_bits(stream, right * FEISTEL_ROUNDS + round) & mask);
            left = right;
            right = mixed;
        }
        index = left << half | right;
    } while (index >= count);
    return index;
}

/* Every pass has the same number of windows, so a sequence's pass follows from its number. That
 * number leaves room for any offset below `length`, so each pass can cut the text at new places. */
static size_t shuffled_start(uint64_t stream, uint64_t number, size_t starts, size_t length) {
    size_t windows = MAX(starts / length, 1);
    size_t offsets = starts - (windows - 1) * length;
    uint64_t pass = random_bits(stream, number / windows);
    size_t offset = random_bits(pass, 0) % offsets;
    return offset + length * permute(random_bits(pass, 1), number % windows, windows);
}

/* A window that falls in a document that it can hold whole always moves to the start of that document, which
 * loses none of its text. */
static size_t favour_opening(const Tokens *text, size_t start, size_t length, bool from_afar) {
    size_t opening = start, reach = from_afar ? OPENING_REACH * length : length;
    for (; token_at(text, opening) != text->boundary; opening--)
        if (opening == 0 || start - opening == reach)
            return start;
    bool moves = from_afar;
    for (size_t at = start + 1; !moves && at <= opening + length && at < text->count; at++)
        moves = token_at(text, at) == text->boundary;
    return moves ? opening : start;
}

/* A window within a long prompt would teach nothing. It moves on until its second half is the reply. */
static size_t reach_reply(const Tokens *text, size_t start, size_t length) {
    const bool *reply = memchr(text->unscored + start + 1, false, text->count - start - 1);
    size_t target = reply ? (size_t)(reply - text->unscored) : 0;
    return target > start + length ? target - 1 - length / 2 : start;
}

size_t batches_start(const Batches *batches, int64_t step, int sequence) {
    const Tokens *text = batches->tokens;
    uint64_t stream = random_stream(batches->seed, "batches");
    uint64_t number = (uint64_t)step * (uint64_t)batches->sequences + (uint64_t)sequence;
    size_t length = (size_t)batches->length, last = text->count - length - 1;
    /* Windows move back in documents, so they are drawn to the very end, or the last would go unseen. */
    size_t starts = text->documents ? text->count - 1 : last + 1;
    size_t start = batches->shuffled
                       ? shuffled_start(stream, number, starts, length)
                       : random_bits(random_bits(stream, (uint64_t)step), (uint64_t)sequence) % starts;
    if (text->documents) {
        bool from_afar = random_bits(random_stream(batches->seed, "openings"), number) % OPENING_ODDS == 0;
        start = favour_opening(text, start, length, from_afar);
    }
    return MIN(text->unscored ? reach_reply(text, start, length) : start, last);
}

void batches_fill(const Batches *batches, int64_t step, int first, int count, int32_t *inputs,
                  int32_t *targets) {
    size_t length = (size_t)batches->length;
    for (int i = 0; i < count; i++) {
        size_t start = batches_start(batches, step, first + i);
        tokens_read(batches->tokens, start, length, inputs + (size_t)i * length);
        tokens_read_targets(batches->tokens, start + 1, length, targets + (size_t)i * length);
    }
}
