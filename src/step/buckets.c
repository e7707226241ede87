/* The parameters lie in order of first use, so backward finishes the flat gradient from its end, and a tied
 * token table last. Slices and buckets are counted from that end. A slice is ready once every lane has
 * passed the first node that reads it; any thread then adds up its lanes. A bucket is a run of slices, and
 * is sent once all of them are added up and the bucket before it is done, so in one order on every rank. */
#include "step/buckets.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/sizes.h"

/* Smaller buckets leave less to send after backward has ended, but each waits for the network twice. */
enum { WANTED_BUCKETS = 12, FEWEST_SLICES = 8, MOST_SLICES = SCRAWL_LONGEST_SUM / GRADIENT_SLICE };

struct Buckets {
    Team *team;
    const Parameters *parameters;
    Task *add_lanes;
    void *context;
    int lanes, slices, bucket_slices, count;
    int *first_reader; /* [slices]: a node's index */

    atomic_int *passed;  /* [lanes]: a node's index */
    atomic_int *missing; /* [count]: slices that are not yet added up */
    atomic_int taken;    /* slices */
    atomic_int done;     /* buckets */
    atomic_bool talking; /* a thread is using the team, and the next field */
    bool under_way;      /* bucket number `done` */
};

static void find_first_readers(Buckets *buckets, const Tape *tape) {
    for (int i = 0; i < buckets->slices; i++)
        buckets->first_reader[i] = INT_MAX;
    for (const Node *node = tape->last; node; node = node->previous)
        for (int i = 0; i < MAX_INPUTS; i++) {
            const Tensor *input = node->inputs[i];
            if (!input || !tensor_is_trained(input))
                continue;
            size_t first = tape->parameters->entries[input->entry].offset, end = first + tensor_size(input);
            for (size_t slice = first / GRADIENT_SLICE; slice * GRADIENT_SLICE < end; slice++)
                buckets->first_reader[buckets->slices - 1 - slice] = node->index;
        }
}

Buckets *buckets_create(const Tape *tape, Team *team, int lanes, Task *add_lanes, void *context) {
    Buckets *buckets = calloc(1, sizeof *buckets);
    if (!buckets)
        return NULL;
    *buckets = (Buckets){.team = team,
                         .parameters = tape->parameters,
                         .add_lanes = add_lanes,
                         .context = context,
                         .lanes = lanes};
    buckets->slices = gradient_slices(tape->parameters);
    buckets->bucket_slices = MIN(MOST_SLICES, MAX(FEWEST_SLICES, divide_up(buckets->slices, WANTED_BUCKETS)));
    buckets->count = divide_up(buckets->slices, buckets->bucket_slices);
    buckets->first_reader = calloc(buckets->slices, sizeof(int));
    buckets->passed = calloc(lanes, sizeof(atomic_int));
    buckets->missing = calloc(buckets->count, sizeof(atomic_int));
    if (!buckets->first_reader || !buckets->passed || !buckets->missing) {
        buckets_free(buckets);
        return NULL;
    }
    find_first_readers(buckets, tape);
    return buckets;
}

void buckets_free(Buckets *buckets) {
    if (!buckets)
        return;
    free(buckets->first_reader);
    free(buckets->passed);
    free(buckets->missing);
    free(buckets);
}

void buckets_reset(Buckets *buckets) {
    for (int i = 0; i < buckets->lanes; i++)
        buckets->passed[i] = INT_MAX;
    for (int i = 0; i < buckets->count; i++)
        buckets->missing[i] = MIN(buckets->bucket_slices, buckets->slices - i * buckets->bucket_slices);
    buckets->taken = 0;
    buckets->done = 0;
}

static void add_ready_slices(Buckets *buckets) {
    int slowest = 0;
    for (int i = 0; i < buckets->lanes; i++) {
        int passed = buckets->passed[i];
        slowest = MAX(slowest, passed);
    }
    for (int slice; (slice = buckets->taken) < buckets->slices && slowest <= buckets->first_reader[slice];)
        if (atomic_compare_exchange_weak(&buckets->taken, &slice, slice + 1)) {
            buckets->add_lanes(buckets->context, buckets->slices - 1 - slice, 0);
            buckets->missing[slice / buckets->bucket_slices]--;
        }
}

static void start_bucket(Buckets *buckets, int bucket) {
    int end_slice = buckets->slices - bucket * buckets->bucket_slices;
    size_t first = (size_t)MAX(0, end_slice - buckets->bucket_slices) * GRADIENT_SLICE;
    size_t end = MIN((size_t)end_slice * GRADIENT_SLICE, buckets->parameters->size);
    buckets->team->transport.start_sum(buckets->team->transport.context,
                                       buckets->parameters->gradients + first, (int)(end - first));
}

static void send_ready_buckets(Buckets *buckets) {
    if (atomic_exchange(&buckets->talking, true))
        return;
    while (buckets->done < buckets->count && buckets->missing[buckets->done] == 0) {
        if (!buckets->under_way)
            start_bucket(buckets, buckets->done);
        buckets->under_way = !buckets->team->transport.continue_sum(buckets->team->transport.context);
        if (buckets->under_way)
            break;
        buckets->done++;
    }
    buckets->talking = false;
}

void buckets_pass(Buckets *buckets, int lane, int node) {
    buckets->passed[lane] = node;
    add_ready_slices(buckets);
    send_ready_buckets(buckets);
}

void buckets_finish(Buckets *buckets) {
    while (buckets->done < buckets->count) {
        add_ready_slices(buckets);
        send_ready_buckets(buckets);
        sched_yield(); /* to a thread or a rank that is still at work, should it share this core */
    }
}
