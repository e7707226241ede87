/* The kernels, compiled for any CPU. */
#include "kernels/sets.h"

#define KERNEL_SET kernels_generic
#define KERNEL_SET_NAME "generic"

#include "kernels/isa/generic.h"

#include "kernels/simd/table.h"
