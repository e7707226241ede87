/* Matrix products on a machine: threaded, on our own tiles or on OpenBLAS. */
#ifndef KERNELS_PRODUCT_H
#define KERNELS_PRODUCT_H

#include "kernels/kernels.h"

/* The machine decides the precision. OpenBLAS cannot read a view, so our own kernels always do.
 * `scratch` holds PRODUCT_SCRATCH floats for each thread. */
void product_run(const Machine *machine, Product product, float *scratch);

/* Floats that the panels of b [k, n] take. */
size_t product_panels_size(const Machine *machine, int k, int n);

#endif
