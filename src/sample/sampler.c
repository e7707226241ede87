/* Samples are decoded side by side in groups, which reads each weight once for the whole group. The
 * earliest unfinished sample goes to the writer as it grows; the later ones wait in buffers. */
#include "sample/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/random.h"
#include "base/sizes.h"
#include "tokens/tokens.h"

enum { GROUP_MAX = 16, GROUP_CACHE_BYTES = 64 << 20, PROMPT_MAX = INT32_MAX / GROUP_MAX - 1 };

typedef struct {
    Buffer waiting;  /* text that the writer has not had yet */
    int32_t *recent; /* the last ids, as many as the stop text has */
    bool ended;
} Stream;

/* One request while it is served. */
typedef struct {
    Sampler *sampler;
    const SampleRequest *request;
    scrawl_sample_callback write;
    void *context;
    Error *error;

    int32_t *prompt, *stop;
    size_t prompt_length, stop_length;
    int32_t newline;
    int32_t *opening; /* [GROUP_MAX, opening_length]: what each stream is fed first */
    size_t opening_length;
    Candidate *scratch; /* [vocabulary] */
    Arena arena;

    int first, count; /* the samples of the group */
    int delivered;    /* how many of them the writer has had in full */
    Stream streams[GROUP_MAX];
} Job;

SampleRequest sample_request_default(const Model *model) {
    Settings settings;
    settings_defaults(&settings);
    return (SampleRequest){.length = settings_has_documents(&model->settings) ? 10000 : settings.length,
                           .count = 1,
                           .seed = 1,
                           .choice = {settings.temperature, settings.top_k, settings.top_p},
                           .whole = true};
}

static int largest_group(const Settings *settings) {
    double cache_bytes = 2.0 * settings->layers * settings->context * settings->width * sizeof(float);
    return (int)MAX(1, MIN(GROUP_MAX, GROUP_CACHE_BYTES / cache_bytes));
}

static Status ready_decoder(Sampler *sampler, int streams, Error *error) {
    if (sampler->decoder && sampler->streams == streams) {
        decoder_reset(sampler->decoder);
        return SCRAWL_OK;
    }
    decoder_free(sampler->decoder);
    sampler->decoder = NULL;
    Decoder *decoder;
    TRY(decoder_create(sampler->model, &sampler->machine, streams, &decoder, error));
    sampler->decoder = decoder;
    sampler->streams = streams;
    return SCRAWL_OK;
}

/* The model needs something to continue. An empty prompt, and every example of a --lines model, comes
 * after an unprinted newline; if the text had none, after its lowest character, which is mostly a space. */
static Status read_request(Job *job, int streams) {
    const SampleRequest *request = job->request;
    const Tokenizer *tokenizer = &job->sampler->model->tokenizer;
    TRY(tokenizer_encode(tokenizer, request->prompt ? request->prompt : "", "the prompt", &job->prompt,
                         &job->prompt_length, job->error));
    if (job->prompt_length > PROMPT_MAX)
        return FAIL(job->error, SCRAWL_BAD_USAGE,
                    "the prompt is longer than %d characters; give its end only", PROMPT_MAX);
    job->newline = tokenizer_line_end(tokenizer);
    TRY(tokenizer_encode(tokenizer, request->stop ? request->stop : "", "the stop text", &job->stop,
                         &job->stop_length, job->error));
    size_t lead = job->prompt_length == 0 || job->sampler->model->settings.lines;
    job->opening_length = lead + job->prompt_length;
    job->opening = arena_take(&job->arena, (size_t)streams * job->opening_length, sizeof(int32_t));
    job->scratch = arena_take(&job->arena, (size_t)tokenizer->size, sizeof(Candidate));
    int32_t *recent = arena_take(&job->arena, (size_t)streams * (job->stop_length + 1), sizeof(int32_t));
    if (!job->opening || !job->scratch || !recent)
        return FAIL_NO_MEMORY(job->error, "the prompt");
    for (int i = 0; i < streams; i++) {
        int32_t *row = job->opening + (size_t)i * job->opening_length;
        row[0] = MAX(job->newline, 0);
        memcpy(row + lead, job->prompt, job->prompt_length * sizeof *row);
        job->streams[i].recent = recent + (size_t)i * (job->stop_length + 1);
    }
    return SCRAWL_OK;
}

static void append_character(const Job *job, Stream *stream, int32_t id) {
    char text[TOKEN_MAX_BYTES];
    buffer_append(&stream->waiting, text,
                  (size_t)tokenizer_decode(&job->sampler->model->tokenizer, id, text));
}

static bool completes_stop(const Job *job, Stream *stream, int32_t id) {
    if (!job->stop_length)
        return false;
    stream->recent[job->stop_length] = id;
    memmove(stream->recent, stream->recent + 1, job->stop_length * sizeof id);
    return memcmp(stream->recent, job->stop, job->stop_length * sizeof id) == 0;
}

static void begin_stream(const Job *job, Stream *stream) {
    stream->ended = job->request->length == 0;
    for (size_t i = 0; i < job->stop_length; i++)
        stream->recent[i] = TOKEN_UNKNOWN;
    for (size_t i = 0; i < job->prompt_length; i++)
        append_character(job, stream, job->prompt[i]);
}

/* Chooses new character number `position` of a stream. `id` holds the one before it, and gets this one. */
static Status extend_stream(Job *job, int index, int64_t position, const float *logits, int32_t *id) {
    const Model *model = job->sampler->model;
    Stream *stream = &job->streams[index];
    uint64_t draws = random_bits(random_stream(job->request->seed, "sampling"), (uint64_t)job->first + index);
    bool lines = model->settings.lines;
    int32_t banned = lines && *id == job->newline ? job->newline : -1; /* no example is empty */
    *id = choose(&job->request->choice, logits, model->tokenizer.size, banned,
                 random_uniform(draws, (uint64_t)position), job->scratch);
    if (*id < 0)
        return FAIL(job->error, SCRAWL_DIVERGED,
                    "the model's predictions are not finite; train it again with a lower `lr`");
    bool ends_line = lines && *id == job->newline;
    if (!ends_line)
        append_character(job, stream, *id);
    stream->ended = ends_line || completes_stop(job, stream, *id) || position + 1 == job->request->length;
    return SCRAWL_OK;
}

/* Hands the writer all that can go without breaking the order. */
static Status deliver(Job *job) {
    for (; job->delivered < job->count; job->delivered++) {
        Stream *stream = &job->streams[job->delivered];
        Buffer *waiting = &stream->waiting;
        if (waiting->failed)
            return FAIL_NO_MEMORY(job->error, "the samples");
        if ((waiting->size && job->write(job->context, waiting->data, waiting->size) != 0) ||
            (stream->ended && job->write(job->context, NULL, 0) != 0))
            return FAIL(job->error, SCRAWL_STOPPED, "sampling was stopped");
        waiting->size = 0;
        if (!stream->ended)
            break;
    }
    return SCRAWL_OK;
}

static Status write_group(Job *job) {
    Sampler *sampler = job->sampler;
    TRY(ready_decoder(sampler, job->count, job->error));
    int32_t ids[GROUP_MAX] = {0};
    for (int i = 0; i < job->count; i++) {
        begin_stream(job, &job->streams[i]);
        ids[i] = job->opening[job->opening_length - 1];
    }
    job->delivered = 0;
    TRY(deliver(job));
    for (int64_t position = 0; job->delivered < job->count; position++) {
        const float *logits = position
                                  ? decoder_feed(sampler->decoder, ids, 1)
                                  : decoder_feed(sampler->decoder, job->opening, (int)job->opening_length);
        for (int i = 0; i < job->count; i++, logits += sampler->model->tokenizer.size)
            if (!job->streams[i].ended)
                TRY(extend_stream(job, i, position, logits, &ids[i]));
        TRY(deliver(job));
    }
    return SCRAWL_OK;
}

static Status write_samples(Job *job) {
    int total = job->request->count, group = MIN(total, largest_group(&job->sampler->model->settings));
    TRY(read_request(job, group));
    for (job->first = 0; job->first < total; job->first += job->count) {
        job->count = MIN(group, total - job->first);
        TRY(write_group(job));
    }
    return SCRAWL_OK;
}

Status sampler_run(Sampler *sampler, const SampleRequest *request, scrawl_sample_callback write,
                   void *context, Error *error) {
    Job job = {.sampler = sampler, .request = request, .write = write, .context = context, .error = error};
    Status status = write_samples(&job);
    for (int i = 0; i < GROUP_MAX; i++)
        buffer_free(&job.streams[i].waiting);
    arena_free(&job.arena);
    free(job.prompt);
    free(job.stop);
    return status;
}

typedef struct {
    Buffer *text;
    int left; /* samples that have not ended */
} Collector;

static int collect(void *context, const char *piece, size_t size) {
    Collector *collector = context;
    if (piece)
        buffer_append(collector->text, piece, size);
    else if (--collector->left > 0)
        buffer_puts(collector->text, "\n");
    return collector->text->failed;
}

Status sampler_collect(Sampler *sampler, const SampleRequest *request, Buffer *text, Error *error) {
    Status status = sampler_run(sampler, request, collect, &(Collector){text, request->count}, error);
    return text->failed ? FAIL_NO_MEMORY(error, "the samples") : status;
}

Status sample_text(const Model *model, const Machine *machine, const SampleRequest *request, Buffer *text,
                   Error *error) {
    Sampler sampler = {.model = model, .machine = *machine};
    Status status = sampler_collect(&sampler, request, text, error);
    decoder_free(sampler.decoder);
    return status;
}
