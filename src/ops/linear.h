/* The linear op in full, and its weight as an operand of a product. */
#ifndef OPS_LINEAR_H
#define OPS_LINEAR_H

#include "autograd/tape.h"

/* All but the weight may be NULL, and the two matrices of an adapter go together. */
typedef struct {
    Tensor *weight;          /* [out, in] */
    Tensor *bias;            /* [1, out] */
    Tensor *residual;        /* shaped like the result */
    Tensor *lora_a, *lora_b; /* [rank, in] and [out, rank] */
    float lora_scale;
} LinearLayer;

/* x weight^T + bias + residual + lora_scale (x lora_a^T) lora_b^T */
Tensor *linear_layer(Tape *tape, Tensor *x, LinearLayer layer);

/* If y is the last thing recorded, has no name and is just x weight^T, takes it off the tape and gives those
 * two, so that the caller can record something cheaper in its place. */
bool linear_take_back(Tape *tape, const Tensor *y, Tensor **x, Tensor **weight);

#endif
