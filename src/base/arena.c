#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { BLOCK_BYTES = 32768 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t used, capacity;
    _Alignas(max_align_t) unsigned char bytes[];
} ArenaBlock;

void *arena_take(Arena *arena, size_t count, size_t item_size) {
    size_t size = size_round_up(size_multiply(count, item_size), _Alignof(max_align_t));
    ArenaBlock *block = arena->newest;
    if (!block || size > block->capacity - block->used) {
        size_t capacity = MAX(size, BLOCK_BYTES);
        block = capacity < PTRDIFF_MAX / 2 ? calloc(1, sizeof *block + capacity) : NULL;
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_take(arena, size, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
