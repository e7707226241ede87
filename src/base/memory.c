#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/sizes.h"

enum { HUGE_PAGE = 2 << 20 };

float *floats_new(size_t count) {
    size_t bytes = size_round_up(size_multiply(MAX(count, 1), sizeof(float)), CACHE_LINE);
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    float *floats =
        bytes < PTRDIFF_MAX / 2 ? aligned_alloc(alignment, size_round_up(bytes, alignment)) : NULL;
    if (!floats)
        return NULL;
#ifdef MADV_HUGEPAGE
    /* Huge pages save misses in the address cache, which are dear in a virtual machine. Only advice. */
    if (bytes >= HUGE_PAGE)
        madvise(floats, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return memset(floats, 0, bytes);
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
