/* A binary heap in a Buffer. It gives out the lowest priority first, and among equals the lowest item. */
#ifndef TOKENS_BPE_QUEUE_H
#define TOKENS_BPE_QUEUE_H

#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    int64_t priority;
    int32_t item;
} Queued;

static inline bool queued_before(Queued a, Queued b) {
    return a.priority != b.priority ? a.priority < b.priority : a.item < b.item;
}

static inline void queue_push(Buffer *queue, int64_t priority, int32_t item) {
    Queued entry = {priority, item};
    size_t at = queue->size / sizeof entry;
    buffer_append(queue, &entry, sizeof entry);
    if (queue->failed)
        return;
    Queued *heap = (Queued *)queue->data;
    for (; at > 0 && queued_before(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

/* The queue must not be empty. */
static inline Queued queue_pop(Buffer *queue) {
    queue->size -= sizeof(Queued);
    size_t count = queue->size / sizeof(Queued), at = 0;
    Queued *heap = (Queued *)queue->data, first = heap[0], last = heap[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && queued_before(heap[child + 1], heap[child]);
        if (!queued_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

#endif
