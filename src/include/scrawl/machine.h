/* What the library would compute with on this machine. */
#ifndef SCRAWL_MACHINE_H
#define SCRAWL_MACHINE_H

#include "settings.h"

/* The library makes it, and later releases may add fields. */
typedef struct {
    char cpu[128], blas[256];         /* the CPU's brand, and the BLAS version and build */
    const char *kernels;              /* the set in use: "generic", "avx2", "avx512" or "neon" */
    const char *available_kernels[8]; /* those that this CPU can run, slowest first; ends with NULL */
    bool bf16;                        /* the set in use multiplies bf16 in hardware */
    int threads;
    size_t memory_bytes; /* of the machine, or of the container if that is less */
} scrawl_machine;

/* Follows the machine settings that were set in `settings`, which may be NULL, as may `notes`. The caller
 * frees the result. Errors: SCRAWL_NO_MEMORY, and SCRAWL_BAD_USAGE for kernels that cannot run here. */
SCRAWL_API scrawl_status scrawl_machine_describe(const scrawl_settings *settings, const scrawl_notes *notes,
                                                 scrawl_machine **machine, scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_machine_free(scrawl_machine *machine);

#endif
