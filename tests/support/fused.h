/* Running the fused attention op on the arrays of a reference. */
#ifndef SUPPORT_FUSED_H
#define SUPPORT_FUSED_H

#include "support/reference.h"
#include "support/tapes.h"

/* Normal q, k and v for n queries and m keys. */
Attention random_attention(int batch, int n, int m, int d_k, int d_v, scrawl_attention_options options);

/* Forward alone. */
Array fused_attention(const Attention *attention, const Machine *machine);

typedef struct {
    Array result, upstream;
    Attention gradients; /* of dot(result, upstream), in the fields q, k, v and bias */
} Differentiated;

Differentiated fused_attention_gradients(const Attention *attention, const Machine *machine);

/* Values [batch, keys, heads * keys] with which attention's result is its weights. */
Array unit_vectors(int batch, int keys, int heads);

/* The op's own weights after dropout, [b, n, heads * m]. */
Array fused_attention_weights(const Attention *attention, const Machine *machine);

void assert_attention_gradients_close(const Attention *actual, const Attention *expected, double tolerance,
                                      const char *what);

#endif
