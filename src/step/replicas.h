/* Copies of the model's tape that share its weights, one for each worker.
 *
 * Work is cut into shards of a few whole sequences. Where there are enough of them, each thread runs
 * shards on a replica of its own: their activations stay in its cache, and it never waits for another
 * thread. Otherwise there is one replica, and each op spreads over the threads. */
#ifndef STEP_REPLICAS_H
#define STEP_REPLICAS_H

#include "model/recorder.h"

typedef struct {
    Tape *tape;
    Recording model;
} Replica;

typedef struct {
    int count;
    int sequences, length; /* of a shard */
    Packing *packing;
    Replica *each;
} Replicas;

/* Rows in a shard: enough to repay reading the weights, few enough to stay in the cache. */
enum { SHARD_ROWS = 256 };

/* Fills in `replicas`, whose count, sequences and length are set. Before it takes memory, it checks
 * that they fit together with `other_bytes`. Call replicas_free after a failure too. */
Status replicas_create(Replicas *replicas, const Model *model, const Machine *machine, Pass pass,
                       size_t other_bytes, Error *error);

void replicas_free(Replicas *replicas);

#endif
