/* Large allocations, and how much memory there is to take. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#include "base/status.h"

enum { CACHE_LINE = 64, CACHE_LINE_FLOATS = CACHE_LINE / sizeof(float) };

/* Zeroed floats that start on a cache line, or NULL. Release them with free(). */
float *floats_new(size_t count);

/* The machine's memory in bytes, or its container's limit where that is lower. */
size_t memory_limit(void);

/* Refuses a need beyond memory_limit() before it is taken: an overcommitting system would grant it,
 * and kill the process later. The message reads "<what> needs 31.2 GB ...; <remedy>". */
Status memory_check(size_t bytes, const char *what, const char *remedy, Error *error);

#endif
