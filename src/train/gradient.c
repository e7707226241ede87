/* The batch is cut into shards, and threads take shards as they come free. Floating-point sums depend
 * on their order, so which thread ran a shard must not matter: shard s always adds to lane s % lanes,
 * a copy of the gradient that takes its shards in order, and the lanes are summed in order at the end.
 * With one lane more than there are threads, a free thread always finds a free lane. */
#include "train/gradient.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/parallel.h"

enum { SLICE = 8192 }; /* floats in one task of the sum */

typedef struct {
    float *gradients;
    double loss;
    int next_shard;
    bool busy;
} Lane;

struct Gradient {
    Parameters *parameters;
    Machine machine;
    Replicas replicas;
    int shards, lane_count, slices;
    Lane *lanes; /* the first is the parameters' own gradient */
    pthread_mutex_t lanes_lock;
    float *squares; /* [slices]: the parts of the squared norm */
    const int32_t *inputs, *targets;
    int64_t step;
};

/* The divisor of `sequences` with which `workers` finish soonest. Each shard reads all the weights and
 * updates a whole gradient, which costs about as much as OVERHEAD_ROWS more rows. */
static int shard_sequences(int sequences, int length, int workers, int most_rows) {
    enum { OVERHEAD_ROWS = 16 };
    int best = 1;
    double best_cost = INFINITY;
    for (int size = 1; size <= MAX(1, most_rows / length); size++) {
        double cost = (double)divide_up(sequences / size, workers) * (size * length + OVERHEAD_ROWS);
        if (sequences % size == 0 && cost < best_cost) {
            best = size;
            best_cost = cost;
        }
    }
    return best;
}

/* A replica for each thread, unless a quarter of them would idle or the lanes would pass 1 GiB. */
static void divide_work(Gradient *gradient, int sequences, int length) {
    int threads = gradient->machine.threads;
    bool busy_enough = sequences >= 0.75 * divide_up(sequences, threads) * threads;
    bool small_enough = gradient->parameters->size * sizeof(float) <= ((size_t)1 << 30) / (threads + 1);
    int workers = busy_enough && small_enough ? threads : 1;
    int size = shard_sequences(sequences, length, workers, SHARD_ROWS * (threads / workers));
    gradient->replicas = (Replicas){.count = workers, .sequences = size, .length = length};
    gradient->shards = sequences / size;
    gradient->lane_count = workers > 1 ? MIN(workers + 1, gradient->shards) : 1;
    gradient->slices = (int)((gradient->parameters->size + SLICE - 1) / SLICE);
}

static Status take_memory(Gradient *gradient, const Model *model, size_t other_bytes, Error *error) {
    size_t lane_bytes = size_multiply(gradient->parameters->size, gradient->lane_count * sizeof(float));
    TRY(replicas_create(&gradient->replicas, model, &gradient->machine, PASS_TRAIN,
                        size_add(other_bytes, lane_bytes), error));
    gradient->lanes = calloc(gradient->lane_count, sizeof(Lane));
    gradient->squares = floats_new(gradient->slices);
    if (!gradient->lanes || !gradient->squares)
        return FAIL_NO_MEMORY(error, "the gradient");
    for (int i = 0; i < gradient->lane_count; i++) {
        gradient->lanes[i].gradients =
            i ? floats_new(gradient->parameters->size) : gradient->parameters->gradients;
        if (!gradient->lanes[i].gradients)
            return FAIL_NO_MEMORY(error, "the gradient");
    }
    return SCRAWL_OK;
}

Status gradient_create(Model *model, const Machine *machine, size_t other_bytes, Gradient **gradient,
                       Error *error) {
    Gradient *made = *gradient = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the gradient");
    *made = (Gradient){
        .parameters = model->parameters, .machine = *machine, .lanes_lock = PTHREAD_MUTEX_INITIALIZER};
    divide_work(made, model->settings.batch * model->settings.accumulate, model->settings.context);
    Status status = take_memory(made, model, other_bytes, error);
    if (status != SCRAWL_OK) {
        gradient_free(made);
        *gradient = NULL;
    }
    return status;
}

void gradient_free(Gradient *gradient) {
    if (!gradient)
        return;
    for (int i = 1; gradient->lanes && i < gradient->lane_count; i++)
        free(gradient->lanes[i].gradients);
    replicas_free(&gradient->replicas);
    pthread_mutex_destroy(&gradient->lanes_lock);
    free(gradient->lanes);
    free(gradient->squares);
    free(gradient);
}

const Replicas *gradient_replicas(const Gradient *gradient) {
    return &gradient->replicas;
}

/* Gives `finished` back, if any, and claims the free lane that is furthest behind. NULL means that
 * every shard left belongs to a lane which another thread holds, and will go on with. */
static Lane *next_lane(Gradient *gradient, Lane *finished) {
    pthread_mutex_lock(&gradient->lanes_lock);
    if (finished) {
        finished->next_shard += gradient->lane_count;
        finished->busy = false;
    }
    Lane *chosen = NULL;
    for (Lane *lane = gradient->lanes; lane < gradient->lanes + gradient->lane_count; lane++)
        if (!lane->busy && lane->next_shard < (chosen ? chosen->next_shard : gradient->shards))
            chosen = lane;
    if (chosen)
        chosen->busy = true;
    pthread_mutex_unlock(&gradient->lanes_lock);
    return chosen;
}

static void run_shards(void *context, int task, int worker) {
    (void)task;
    Gradient *gradient = context;
    const Replica *replica = &gradient->replicas.each[worker];
    size_t rows = tensor_rows(replica->model.inputs);
    double weight = 1 / ((double)rows * gradient->shards);
    for (Lane *lane = next_lane(gradient, NULL); lane; lane = next_lane(gradient, lane)) {
        int shard = lane->next_shard;
        memcpy(tensor_ids(replica->model.inputs), gradient->inputs + shard * rows, rows * sizeof(int32_t));
        memcpy(tensor_ids(replica->model.targets), gradient->targets + shard * rows, rows * sizeof(int32_t));
        replica->tape->step = gradient->step;
        replica->tape->first_sequence = shard * gradient->replicas.sequences;
        lane->loss += weight * scrawl_forward(replica->tape);
        tape_backward(
            replica->tape, (float)weight,
            (GradientSink){.gradients = lane->gradients, .overwrite = shard < gradient->lane_count});
    }
}

static void sum_slice(void *context, int task, int worker) {
    (void)worker;
    const Gradient *gradient = context;
    const Kernels *kernels = gradient->machine.kernels;
    size_t first = (size_t)task * SLICE, count = MIN(SLICE, gradient->parameters->size - first);
    float *total = gradient->lanes[0].gradients + first;
    for (int i = 1; i < gradient->lane_count; i++)
        kernels->combine(total, 1, total, 1, gradient->lanes[i].gradients + first, count);
    gradient->squares[task] = kernels->dot(total, total, count);
}

StepResult gradient_compute(Gradient *gradient, const int32_t *inputs, const int32_t *targets, int64_t step) {
    gradient->inputs = inputs;
    gradient->targets = targets;
    gradient->step = step;
    for (int i = 0; i < gradient->lane_count; i++)
        gradient->lanes[i] = (Lane){.gradients = gradient->lanes[i].gradients, .next_shard = i};
    packing_refresh(gradient->replicas.packing);
    parallel_for(gradient->replicas.count, gradient->replicas.count, run_shards, gradient);
    parallel_for(gradient->machine.threads, gradient->slices, sum_slice, gradient);

    double loss = 0, square = 0;
    for (int i = 0; i < gradient->lane_count; i++)
        loss += gradient->lanes[i].loss;
    for (int i = 0; i < gradient->slices; i++)
        square += gradient->squares[i];
    return (StepResult){loss, sqrt(square)};
}
