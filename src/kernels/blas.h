/* The only caller of OpenBLAS. */
#ifndef KERNELS_BLAS_H
#define KERNELS_BLAS_H

#include "kernels/kernels.h"

/* In fp32, on the calling thread. Safe to call from several threads with any build of OpenBLAS. */
void blas_multiply(const Product *product);

#endif
