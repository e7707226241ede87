#ifndef OPS_LINEAR_LAYER_H
#define OPS_LINEAR_LAYER_H

#include "autograd/tape.h"

/* All but the weight may be NULL, and the two matrices of an adapter go together. */
typedef struct {
    Tensor *weight;          /* [out, in] */
    Tensor *bias;            /* [1, out] */
    Tensor *residual;        /* shaped like the result */
    Tensor *lora_a, *lora_b; /* [rank, in] and [out, rank] */
    float lora_scale;
} LinearLayer;

/* x weight^T + residual + lora_scale (x lora_a^T) lora_b^T + bias */
Tensor *linear_layer(Tape *tape, Tensor *x, LinearLayer layer);

#endif
