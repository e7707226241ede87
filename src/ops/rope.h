#ifndef OPS_ROPE_H
#define OPS_ROPE_H

#include "autograd/tape.h"

/* The angle of pair `pair` of a vector of `width` channels at a position: position * 10000^(-2 pair / width).
 * RoPE turns by it, and the sinusoidal table holds its sine and cosine. */
double position_angle(int position, int pair, int width);

/* scrawl_rope with any base. */
Tensor *rope_turn(Tape *tape, Tensor *x, int heads, double base);

#endif
