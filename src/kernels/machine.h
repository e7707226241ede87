/* How arithmetic is carried out: with which kernels, in which precision, on how many threads. */
#ifndef KERNELS_MACHINE_H
#define KERNELS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct Kernels Kernels;

/* What a product rounds its operands to. It chooses their packing, and the tile that multiplies them. */
typedef enum { PRECISION_FP32, PRECISION_BF16, PRECISION_COUNT } Precision;

typedef struct {
    const Kernels *kernels;
    int threads;
    Precision precision; /* emulated where the kernel set lacks it */
    Precision fastest;   /* that has been measured on this kind of CPU */
    bool blas;           /* products outside fused kernels go to OpenBLAS */
} Machine;

/* The kernel sets that this CPU can run, slowest first; NULL past the last. */
const Kernels *kernels_available(int index);

/* "generic", "avx2", "avx512" or "neon". */
const char *kernels_name(const Kernels *kernels);

/* Whether the set multiplies in this precision in hardware. */
bool kernels_have(const Kernels *kernels, Precision precision);

/* "fp32" or "bf16". */
const char *precision_name(Precision precision);

/* fp32 on our own tiles, with the fastest kernel set or the one that SCRAWL_ISA names.
 * `threads` 0 takes every core that affinity, a container's quota and OMP_NUM_THREADS allow. */
Status machine_default(int threads, Machine *machine, Error *error);

/* The CPU's brand, and the version and threading build of OpenBLAS, which this loads. */
void machine_describe_cpu(char *text, size_t size);
void machine_describe_blas(char *text, size_t size);

#endif
