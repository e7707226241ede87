#include "tokens/batches.h"

#include "base/random.h"
#include "base/sizes.h"

enum { FEISTEL_ROUNDS = 6 };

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

size_t batches_start(const Batches *batches, int64_t step, int sequence) {
    uint64_t stream = random_stream(batches->seed, "batches");
    size_t length = (size_t)batches->length, starts = batches->tokens->count - length;
    if (batches->shuffled)
        return shuffled_start(stream, (uint64_t)step * (uint64_t)batches->sequences + (uint64_t)sequence,
                              starts, length);
    return random_bits(random_bits(stream, (uint64_t)step), (uint64_t)sequence) % starts;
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
