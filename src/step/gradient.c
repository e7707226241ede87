/* The batch is cut into shards, and threads take shards as they come free. Floating-point sums depend
 * on their order, so which thread ran a shard must not matter: shard s always adds to lane s % lanes,
 * a copy of the gradient that takes its shards in order, and the lanes are summed in order at the end.
 * With one lane more than there are threads, a free thread always finds a free lane.
 *
 * In a team, each rank does this for its slice of the batch, and buckets.c adds up the ranks. */
#include "step/gradient.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/parallel.h"
#include "optim/schedule.h"
#include "step/buckets.h"

typedef struct {
    Gradient *owner;
    float *gradients;
    double loss;
    int next_shard;
    bool busy;
} Lane;

struct Gradient {
    const Settings *settings;
    Parameters *parameters;
    Machine machine;
    Team *team;
    Replicas replicas;
    int sequences;    /* in the whole batch */
    TeamSlice own;    /* of those */
    Buckets *buckets; /* NULL for one process */
    int shards, lane_count, slices;
    Lane *lanes; /* the first is the parameters' own gradient */
    pthread_mutex_t lanes_lock;
    float *squares; /* [slices]: the parts of the squared norm */
    const int32_t *inputs, *targets;
    double weight; /* of each target in the mean */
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

/* A replica for each thread, unless a quarter of them would idle or the lanes would pass 1 GiB. A
 * pretrained model is wide enough for its ops to spread well, so its lanes get a quarter of that. */
static void divide_work(Gradient *gradient, const Model *model) {
    size_t lane_bytes = (size_t)1 << (model->pretrained ? 28 : 30);
    int length = model->settings.context, threads = gradient->machine.threads,
        sequences = (int)gradient->own.count;
    bool busy_enough = sequences > 0 && sequences >= 0.75 * divide_up(sequences, threads) * threads;
    bool small_enough = gradient->parameters->size * sizeof(float) <= lane_bytes / (threads + 1);
    int workers = busy_enough && small_enough ? threads : 1;
    int size = shard_sequences(sequences, length, workers, SHARD_ROWS * (threads / workers));
    gradient->replicas = (Replicas){.count = workers, .sequences = size, .length = length};
    gradient->shards = sequences / size;
    gradient->lane_count = workers > 1 ? MIN(workers + 1, gradient->shards) : 1;
    gradient->slices = gradient_slices(gradient->parameters);
}

static void add_lanes(void *context, int slice, int worker) {
    (void)worker;
    const Gradient *gradient = context;
    size_t first = (size_t)slice * GRADIENT_SLICE;
    float *total = gradient->lanes[0].gradients + first;
    for (int i = 1; i < gradient->lane_count; i++)
        gradient->machine.kernels->combine(total, 1, total, 1, gradient->lanes[i].gradients + first,
                                           gradient_slice_size(gradient->parameters, slice));
}

static Status take_memory(Gradient *gradient, const Model *model, size_t other_bytes, Error *error) {
    size_t lane_bytes = size_multiply(gradient->parameters->size, gradient->lane_count * sizeof(float));
    Machine machine = gradient->machine;
    TRY(replicas_create(&gradient->replicas, model, &machine, PASS_TRAIN, size_add(other_bytes, lane_bytes),
                        error));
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
    if (team_size(gradient->team) == 1)
        return SCRAWL_OK;
    gradient->buckets = buckets_create(gradient->replicas.each[0].tape, gradient->team, gradient->lane_count,
                                       add_lanes, gradient);
    return gradient->buckets ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the gradient");
}

Status gradient_create(Model *model, const Machine *machine, Team *team, size_t other_bytes,
                       Gradient **gradient, Error *error) {
    Gradient *made = *gradient = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the gradient");
    *made = (Gradient){.settings = &model->settings,
                       .parameters = model->parameters,
                       .machine = *machine,
                       .team = team,
                       .lanes_lock = PTHREAD_MUTEX_INITIALIZER};
    made->sequences = model->settings.batch * model->settings.accumulate;
    made->own = team_slice(team, (size_t)made->sequences);
    divide_work(made, model);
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
    buckets_free(gradient->buckets);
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

static void report_node(void *context, const Node *node) {
    const Lane *lane = context;
    buckets_pass(lane->owner->buckets, (int)(lane - lane->owner->lanes), node->index);
}

static void run_shard(const Gradient *gradient, const Replica *replica, Lane *lane) {
    int shard = lane->next_shard, first = (int)gradient->own.first + shard * gradient->replicas.sequences;
    size_t length = (size_t)gradient->replicas.length,
           bytes = tensor_rows(replica->model.inputs) * sizeof(int32_t);
    memcpy(tensor_ids(replica->model.inputs), gradient->inputs + first * length, bytes);
    memcpy(tensor_ids(replica->model.targets), gradient->targets + first * length, bytes);
    replica->tape->step = gradient->step;
    replica->tape->window = schedule_window(gradient->settings, gradient->step);
    replica->tape->first_sequence = first;

    bool reports =
        gradient->buckets && shard + gradient->lane_count >= gradient->shards; /* the lane's last */
    lane->loss += gradient->weight * scrawl_forward(replica->tape);
    tape_backward(replica->tape, (float)gradient->weight,
                  (GradientSink){.gradients = lane->gradients,
                                 .overwrite = shard < gradient->lane_count,
                                 .passed = reports ? report_node : NULL,
                                 .context = lane});
    if (reports)
        report_node(lane, replica->tape->first);
}

static void run_shards(void *context, int task, int worker) {
    (void)task;
    Gradient *gradient = context;
    for (Lane *lane = next_lane(gradient, NULL); lane; lane = next_lane(gradient, lane))
        run_shard(gradient, &gradient->replicas.each[worker], lane);
    if (gradient->buckets)
        buckets_finish(gradient->buckets);
}

static void finish_slice(void *context, int slice, int worker) {
    const Gradient *gradient = context;
    if (!gradient->buckets)
        add_lanes(context, slice, worker);
    gradient->squares[slice] = gradient_slice_square(gradient->parameters, gradient->machine.kernels, slice);
}

StepResult gradient_compute(Gradient *gradient, const int32_t *inputs, const int32_t *targets, int64_t step) {
    gradient->inputs = inputs;
    gradient->targets = targets;
    gradient->step = step;
    size_t present = 0;
    for (size_t i = 0; i < (size_t)gradient->sequences * (size_t)gradient->replicas.length; i++)
        present += targets[i] >= 0;
    gradient->weight = present ? 1 / (double)present : 0;
    for (int i = 0; i < gradient->lane_count; i++)
        gradient->lanes[i] =
            (Lane){.owner = gradient, .gradients = gradient->lanes[i].gradients, .next_shard = i};
    if (gradient->buckets)
        buckets_reset(gradient->buckets);
    if (gradient->shards > 0) {
        packing_refresh(gradient->replicas.packing);
    } else { /* a rank with no sequences adds zeros */
        memset(gradient->lanes[0].gradients, 0, gradient->parameters->size * sizeof(float));
        report_node(gradient->lanes, gradient->replicas.each[0].tape->first);
    }
    parallel_for(gradient->replicas.count, gradient->replicas.count, run_shards, gradient);
    parallel_for(gradient->machine.threads, gradient->slices, finish_slice, gradient);

    double loss = 0;
    for (int i = 0; i < gradient->lane_count; i++)
        loss += gradient->lanes[i].loss;
    team_sum(gradient->team, &loss, 1);
    return (StepResult){loss,
                        gradient_norm(gradient->parameters, gradient->machine.kernels, gradient->squares)};
}
