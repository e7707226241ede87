/* Muon (Jordan et al., 2024): a matrix moves along its momentum with every singular value set near 1,
 * so rare directions learn as fast as common ones. */
#ifndef OPTIM_MUON_H
#define OPTIM_MUON_H

#include "kernels/machine.h"

typedef struct {
    int rows, cols;
    float *weights, *momentum;
    const float *gradient;
} MuonMatrix;

typedef struct {
    float gradient_scale; /* from clipping */
    float rate;
    float decay; /* 1 - rate * weight decay */
} MuonStep;

/* Floats of scratch for one matrix on `threads` threads. */
size_t muon_scratch(int rows, int cols, int threads);

void muon_update(const Machine *machine, MuonMatrix matrix, MuonStep step, float *scratch);

#endif
