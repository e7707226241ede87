/* Sums a gradient over the ranks of a team, a bucket at a time, while backward still runs. */
#ifndef STEP_BUCKETS_H
#define STEP_BUCKETS_H

#include "autograd/tape.h"
#include "kernels/parallel.h"
#include "optim/norm.h"
#include "team/team.h"

typedef struct Buckets Buckets;

/* For `lanes` backward passes side by side, on tapes like this one. `add_lanes` is a task that adds up one
 * slice of their gradients in that of the tape's parameters. NULL without memory. */
Buckets *buckets_create(const Tape *tape, Team *team, int lanes, Task *add_lanes, void *context);

void buckets_free(Buckets *buckets);

/* Before each step. */
void buckets_reset(Buckets *buckets);

/* Says that a lane has run the nodes from this index on for the last time in the step, and does whatever
 * has become possible. It never waits. Any thread may call it. */
void buckets_pass(Buckets *buckets, int lane, int node);

/* For a thread with no lane left to run: works and waits until the whole sum is there. */
void buckets_finish(Buckets *buckets);

#endif
