/* The kernels, compiled for NEON. */
#include "kernels/sets.h"

#ifdef __aarch64__
#define KERNEL_SET kernels_neon
#define KERNEL_SET_NAME "neon"

#include "kernels/isa/neon.h"

#include "kernels/simd/table.h"
#endif
