/* The kernels, compiled for AVX-512 F, DQ, BW and VL. */
#include "kernels/sets.h"

#ifdef __x86_64__
#define KERNEL_SET kernels_avx512
#define KERNEL_SET_NAME "avx512"

#include "kernels/isa/avx512.h"

#include "kernels/simd/table.h"
#endif
