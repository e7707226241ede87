#include "interop/quantize.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/sizes.h"

#define HALF_OVERFLOW 65520.0F /* halfway from the largest F16 to the next power of two */

typedef struct {
    uint16_t scale;
    int8_t steps[Q8_BLOCK];
} Block;

/* An F16 has a sign, five bits of exponent with a bias of 15, and ten of fraction. Below 2^-14 it counts
 * steps of 2^-24. Ties go to the even neighbour, and a carry out of the fraction raises the exponent. */
static uint16_t half_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7FFFFFFF;
    if (fabsf(value) < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(fabsf(value) * 0x1p24F));
    size -= (127U - 15) << 23;
    return (uint16_t)(sign | (size + 0xFFF + (size >> 13 & 1)) >> 13);
}

/* The value of largest size becomes 127 steps. */
static bool quantize_block(const float *values, Block *block) {
    float largest = 0;
    for (int i = 0; i < Q8_BLOCK; i++)
        largest = MAX(largest, fabsf(values[i]));
    float scale = largest / 127, inverse = scale > 0x1p-100F ? 1 / scale : 0;
    if (!(scale < HALF_OVERFLOW))
        return false;
    block->scale = half_of(scale);
    for (int i = 0; i < Q8_BLOCK; i++)
        block->steps[i] = (int8_t)lroundf(values[i] * inverse);
    return true;
}

size_t quantized_size(NumberType type, size_t count) {
    return type == NUMBER_Q8_0 ? count / Q8_BLOCK * sizeof(Block) : count * (type == NUMBER_F16 ? 2 : 4);
}

bool quantize(NumberType type, const float *values, size_t count, void *to) {
    bool fits = true;
    if (type == NUMBER_F32)
        memcpy(to, values, count * sizeof *values);
    for (size_t i = 0; type == NUMBER_F16 && i < count; i++) {
        fits &= fabsf(values[i]) < HALF_OVERFLOW;
        ((uint16_t *)to)[i] = half_of(values[i]);
    }
    for (size_t i = 0; type == NUMBER_Q8_0 && i < count / Q8_BLOCK; i++)
        fits &= quantize_block(values + i * Q8_BLOCK, (Block *)to + i);
    return fits;
}
