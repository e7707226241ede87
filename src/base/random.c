#include "base/random.h"

#include <math.h>

/* The constants are those of SplitMix64 (Steele, Lea and Flood, 2014; Stafford's mixer 13). */
uint64_t random_bits(uint64_t stream, uint64_t counter) {
    uint64_t bits = stream + (counter + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t random_stream(uint64_t seed, const char *purpose) {
    uint64_t stream = random_bits(seed, 0);
    for (; *purpose; purpose++)
        stream = random_bits(stream, (unsigned char)*purpose);
    return stream;
}

double random_uniform(uint64_t stream, uint64_t counter) {
    return (double)(random_bits(stream, counter) >> 11) * 0x1p-53;
}

/* Box-Muller: a radius and an angle from two uniform draws. */
double random_normal(uint64_t stream, uint64_t counter) {
    double radius = sqrt(-2 * log(1 - random_uniform(stream, 2 * counter)));
    return radius * cos(2 * M_PI * random_uniform(stream, 2 * counter + 1));
}
