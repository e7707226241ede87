/* The only caller of OpenBLAS, which is loaded when it is first wanted. */
#ifndef KERNELS_BLAS_H
#define KERNELS_BLAS_H

#include "base/status.h"
#include "kernels/kernels.h"

/* Fails if OpenBLAS is not installed, or has no room to multiply on so many threads. */
Status blas_check(int threads, Error *error);

/* In fp32, on the calling thread, where blas_check passes. Safe to call from several threads with any build
 * of OpenBLAS. */
void blas_multiply(const Product *p);

#endif
