/* Counter-based random numbers. A stream is a 64-bit key, and its draw number i is a hash of the
 * key and i. Nothing advances, so no order of work, split over threads or resumed run changes a
 * draw. A draw also serves as the key of a sub-stream: random_bits(random_bits(stream, step), i). */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

/* The stream of one purpose under a seed: "batches", "dropout", "sampling" or a parameter's name. */
uint64_t random_stream(uint64_t seed, const char *purpose);

uint64_t random_bits(uint64_t stream, uint64_t counter);

/* Uniform in [0, 1). */
double random_uniform(uint64_t stream, uint64_t counter);

/* Normal with mean 0 and variance 1. */
double random_normal(uint64_t stream, uint64_t counter);

#endif
