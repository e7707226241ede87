#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/sizes.h"

float *floats_new(size_t count) {
    size_t bytes = size_round_up(size_multiply(MAX(count, 1), sizeof(float)), CACHE_LINE);
    float *floats = bytes < PTRDIFF_MAX ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    if (floats)
        memset(floats, 0, bytes);
    return floats;
}

size_t memory_limit(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    size_t machine = pages > 0 ? size_multiply((size_t)pages, (size_t)sysconf(_SC_PAGESIZE)) : PTRDIFF_MAX;
    double container = cgroup_memory_bytes("");
    return container < (double)machine ? (size_t)container : machine;
}

Status memory_check(size_t bytes, const char *what, const char *remedy, Error *error) {
    size_t limit = memory_limit();
    if (bytes <= limit)
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_NO_MEMORY, "%s needs %.1f GB of memory and this machine has %.1f GB; %s", what,
                (double)bytes / 1e9, (double)limit / 1e9, remedy);
}
