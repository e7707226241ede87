/* Floats in the narrower types of GGUF. */
#ifndef INTEROP_QUANTIZE_H
#define INTEROP_QUANTIZE_H

#include <stdbool.h>
#include <stddef.h>

/* With ggml's numbers. Q8_0 keeps each block of 32 values as a scale in F16 and 32 signed bytes. */
typedef enum { NUMBER_F32 = 0, NUMBER_F16 = 1, NUMBER_Q8_0 = 8 } NumberType;

enum { Q8_BLOCK = 32 };

/* The bytes that `count` values take. For Q8_0, here and below, `count` is a multiple of the block. */
size_t quantized_size(NumberType type, size_t count);

/* Rounds each value to the nearest that the type has. False if one is too large for it. */
bool quantize(NumberType type, const float *values, size_t count, void *to);

#endif
