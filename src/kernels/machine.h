/* How arithmetic is carried out: with which kernels, in which precision, on how many threads. */
#ifndef KERNELS_MACHINE_H
#define KERNELS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "base/team.h"

typedef struct Kernels Kernels;

typedef struct {
    const Kernels *kernels;
    int threads;
    bool bf16;      /* products round their operands to bf16; emulated where the kernel set lacks it */
    bool fast_bf16; /* the CPU is of a kind on which bf16 has been measured to win */
    bool blas;      /* products outside fused kernels go to OpenBLAS */
    Team *team;     /* that shares out training steps and scoring, which are then meetings; or NULL */
} Machine;

/* The kernel sets that this CPU can run, slowest first; NULL past the last. */
const Kernels *kernels_available(int index);

/* "generic", "avx2", "avx512" or "neon". */
const char *kernels_name(const Kernels *kernels);

/* Whether the set multiplies bf16 in hardware. */
bool kernels_have_bf16(const Kernels *kernels);

/* fp32 on our own tiles, with the fastest kernel set or the one that SCRAWL_ISA names.
 * `threads` 0 takes every core that affinity, a container's quota and OMP_NUM_THREADS allow. */
Status machine_default(int threads, Machine *machine, Error *error);

/* The CPU's brand, and the OpenBLAS version and threading build that is loaded. */
void machine_describe_cpu(char *text, size_t size);
void machine_describe_blas(char *text, size_t size);

#endif
