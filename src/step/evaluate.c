#include "step/evaluate.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "kernels/parallel.h"
#include "step/replicas.h"

/* All doubles, so that a team can sum an array of them. */
typedef struct {
    double loss, characters, unknown;
} Tally;

typedef struct {
    const Tokens *text;
    Replicas replicas;
    size_t context, text_windows, windows, shards;
    TeamSlice own; /* of the windows; the shards are cut from these */
    int tasks;
    size_t first_shard, end_shard; /* of the round under way */
    double unknown_loss;
    Tally *tallies; /* [tasks, shard length]: each task sums alone, and they are added in order */
} Scoring;

/* Copies this rank's window `index` into a sequence. What the text does not fill is padding, which comes
 * last, so no real character sees it. Returns how many characters it predicts. */
static size_t fill_window(const Scoring *scoring, size_t index, int32_t *inputs, int32_t *targets) {
    size_t count = 0;
    if (index < scoring->own.count) {
        index += scoring->own.first;
        size_t window = (size_t)((double)scoring->text_windows / (double)scoring->windows * (double)index);
        size_t first = window * scoring->context;
        count = MIN(scoring->context, scoring->text->count - 1 - first);
        tokens_read(scoring->text, first, count, inputs);
        tokens_read(scoring->text, first + 1, count, targets);
    }
    for (size_t i = count; i < (size_t)scoring->replicas.length; i++)
        inputs[i] = targets[i] = TOKEN_UNKNOWN;
    return count;
}

static void score_shards(void *context, int task, int worker) {
    const Scoring *scoring = context;
    const Replica *replica = &scoring->replicas.each[worker];
    size_t sequences = scoring->replicas.sequences, length = scoring->replicas.length, counts[SHARD_ROWS];
    int32_t *inputs = tensor_ids(replica->model.inputs), *targets = tensor_ids(replica->model.targets);
    Tally *tallies = scoring->tallies + task * length;
    for (size_t shard = scoring->first_shard + task; shard < scoring->end_shard; shard += scoring->tasks) {
        for (size_t i = 0; i < sequences; i++)
            counts[i] =
                fill_window(scoring, shard * sequences + i, inputs + i * length, targets + i * length);
        scrawl_forward(replica->tape);
        for (size_t i = 0; i < sequences; i++)
            for (size_t position = 0; position < counts[i]; position++) {
                size_t at = i * length + position;
                bool unknown = targets[at] == TOKEN_UNKNOWN;
                tallies[position].loss += unknown ? scoring->unknown_loss : replica->model.losses->values[at];
                tallies[position].characters++;
                tallies[position].unknown += unknown;
            }
    }
}

/* A round is about a tenth of a second's work, and a whole number of shards for each task, so that rounds
 * change no sum. A position costs its products, and about as much as 16,384 more weights besides. */
static Status score_in_rounds(Scoring *scoring, size_t weights, const EvaluateOptions *options,
                              Error *error) {
    const Replicas *replicas = &scoring->replicas;
    double work = (double)scoring->tasks * replicas->sequences * replicas->length * ((double)weights + 16384);
    size_t round = (size_t)scoring->tasks * (size_t)ceil(0x1p31 * replicas->count / work);
    for (;;) {
        scoring->first_shard = scoring->end_shard;
        scoring->end_shard = MIN(scoring->shards, scoring->first_shard + round);
        parallel_for(replicas->count, scoring->tasks, score_shards, scoring);
        if (!team_any(options->team, scoring->end_shard < scoring->shards))
            return SCRAWL_OK;
        if (team_any(options->team, options->stop && options->stop(options->stop_context)))
            return FAIL(error, SCRAWL_STOPPED, "stopped while scoring a text");
    }
}

static void add_tally(Tally *total, Tally part) {
    total->loss += part.loss;
    total->characters += part.characters;
    total->unknown += part.unknown;
}

static Evaluation sum_up(const Scoring *scoring, Team *team, double *by_position) {
    size_t length = scoring->replicas.length;
    for (size_t at = length; at < (size_t)scoring->tasks * length; at++)
        add_tally(&scoring->tallies[at % length], scoring->tallies[at]);
    team_sum(team, (double *)scoring->tallies, (int)(length * sizeof(Tally) / sizeof(double)));
    Tally total = {0};
    for (size_t position = 0; position < scoring->context; position++) {
        Tally here = position < length ? scoring->tallies[position] : (Tally){0};
        if (by_position)
            by_position[position] = here.characters > 0 ? here.loss / here.characters : NAN;
        add_tally(&total, here);
    }
    return (Evaluation){total.loss / total.characters, (size_t)total.characters, (size_t)total.unknown};
}

Status evaluate(const Model *model, const Machine *machine, const Tokens *text, EvaluateOptions options,
                Evaluation *result, Error *error) {
    enum { TASKS_A_REPLICA = 16 };
    int context = options.context ? options.context : model->settings.context;
    TRY(model_check_context(&model->settings, context, error));
    if (text->count < 2)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "a text needs at least 2 characters to be scored; give a longer one");

    Scoring scoring = {.text = text, .context = context, .unknown_loss = log(model->tokenizer.size)};
    scoring.text_windows = (text->count - 2) / context + 1;
    scoring.windows =
        options.max_windows ? MIN(options.max_windows, scoring.text_windows) : scoring.text_windows;
    scoring.own = team_slice(options.team, scoring.windows);
    size_t own_windows = MAX(1, scoring.own.count); /* a rank without any scores one of padding */
    Replicas *replicas = &scoring.replicas;
    replicas->length = (int)MIN(scoring.context, text->count - 1);
    replicas->sequences = (int)MIN(own_windows, (size_t)MAX(1, SHARD_ROWS / replicas->length));
    scoring.shards = (own_windows - 1) / replicas->sequences + 1;
    replicas->count = scoring.shards >= (size_t)machine->threads ? machine->threads : 1;
    scoring.tasks = (int)MIN(scoring.shards, (size_t)replicas->count * TASKS_A_REPLICA);

    Status status = replicas_create(replicas, model, machine, PASS_PREDICT, 0, error);
    if (status == SCRAWL_OK) {
        scoring.tallies = calloc(size_multiply(scoring.tasks, replicas->length), sizeof *scoring.tallies);
        status = scoring.tallies ? SCRAWL_OK : FAIL_NO_MEMORY(error, "scoring the text");
    }
    status = team_agree(options.team, status, error);
    if (status == SCRAWL_OK)
        status = score_in_rounds(&scoring, parameters_total(model->parameters), &options, error);
    if (status == SCRAWL_OK)
        *result = sum_up(&scoring, options.team, options.by_position);
    free(scoring.tallies);
    replicas_free(replicas);
    return status;
}
