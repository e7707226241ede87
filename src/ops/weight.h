/* The three products in which a weight W [out, in] takes part. W is input `weight` of the node, and each
 * array has as many rows as the node's output. An `addend` may be NULL, or the result itself. */
#ifndef OPS_WEIGHT_H
#define OPS_WEIGHT_H

#include "autograd/tape.h"

/* y = addend + scale x W^T */
void weight_forward(const Node *node, int weight, const float *x, float scale, const float *addend, float *y);

/* dx = addend + scale g W */
void weight_backward(const Node *node, int weight, const float *g, float scale, const float *addend,
                     float *dx);

/* dW += g^T x, unless W is fixed. */
void weight_add_gradient(const Node *node, int weight, const float *g, const float *x);

/* The recording function calls this for each weight that the three are to take. Input 0 must be x. */
void weight_prepare(Node *node, int weight);

#endif
