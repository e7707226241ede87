/* The Euclidean norm of the whole gradient. Its square is summed slice by slice, and then over the slices in
 * order, so it is the same however threads share them. */
#ifndef OPTIM_NORM_H
#define OPTIM_NORM_H

#include <math.h>

#include "autograd/parameters.h"
#include "base/sizes.h"
#include "kernels/kernels.h"

enum { GRADIENT_SLICE = 8192 }; /* floats */

static inline int gradient_slices(const Parameters *parameters) {
    return (int)((parameters->allocated + GRADIENT_SLICE - 1) / GRADIENT_SLICE);
}

static inline size_t gradient_slice_size(const Parameters *parameters, int slice) {
    return MIN(GRADIENT_SLICE, parameters->allocated - (size_t)slice * GRADIENT_SLICE);
}

static inline float gradient_slice_square(const Parameters *parameters, const Kernels *kernels, int slice) {
    const float *first = parameters->gradients + (size_t)slice * GRADIENT_SLICE;
    return kernels->dot(first, first, gradient_slice_size(parameters, slice));
}

/* `squares` is NULL, or holds the slices' squares, taken while each was in the cache. */
static inline double gradient_norm(const Parameters *parameters, const Kernels *kernels,
                                   const float *squares) {
    double square = 0;
    for (int slice = 0; slice < gradient_slices(parameters); slice++)
        square += squares ? squares[slice] : gradient_slice_square(parameters, kernels, slice);
    return sqrt(square);
}

#endif
