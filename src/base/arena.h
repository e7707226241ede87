/* Many allocations with one lifetime. A zeroed Arena is empty and ready. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

typedef struct {
    struct ArenaBlock *newest;
} Arena;

/* `count` zeroed items, aligned for any type, or NULL without memory. */
void *arena_take(Arena *arena, size_t count, size_t item_size);

/* A copy of `size` bytes, or NULL without memory. */
void *arena_copy(Arena *arena, const void *bytes, size_t size);

/* Releases everything taken, and leaves the arena empty. */
void arena_free(Arena *arena);

#endif
