/* The kernels, compiled for AVX2 and FMA. */
#include "kernels/sets.h"

#ifdef __x86_64__
#define KERNEL_SET kernels_avx2
#define KERNEL_SET_NAME "avx2"

#include "kernels/isa/avx2.h"

#include "kernels/simd/table.h"
#endif
