#include "scrawl/sample.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/require.h"
#include "base/number.h"
#include "base/random.h"
#include "sample/sampler.h"
#include "settings/machine.h"

#define MAX_LENGTH INT64_C(1000000000000000)

struct scrawl_sampler {
    const Model *model;
    Sampler *sampler;
    SampleRequest request; /* all but the prompt */
    char *stop;            /* the request's */
    Buffer text;           /* the result of scrawl_sample */
};

Status scrawl_sampler_new(const Model *model, const Settings *settings, const Notes *notes,
                          scrawl_sampler **sampler, Error *error) {
    REQUIRE(sampler, error);
    *sampler = NULL;
    REQUIRE(model, error);
    Machine machine;
    TRY(machine_for_use(settings, notes, &machine, error));
    Sampler *inner;
    TRY(sampler_create(model, &machine, &inner, error));
    *sampler = malloc(sizeof **sampler);
    if (!*sampler) {
        sampler_free(inner);
        return FAIL_NO_MEMORY(error, "a sampler");
    }
    **sampler = (scrawl_sampler){
        .model = model,
        .sampler = inner,
        .request = {.length = 500, .count = 1, .seed = 1, .choice = {.temperature = 0.8, .top_p = 1}}};
    return SCRAWL_OK;
}

void scrawl_sampler_free(scrawl_sampler *sampler) {
    if (!sampler)
        return;
    sampler_free(sampler->sampler);
    free(sampler->stop);
    buffer_free(&sampler->text);
    free(sampler);
}

static Status parse_int(const char *name, const char *text, int min, int *value, Error *error) {
    int64_t number;
    TRY(number_parse_flag(name, text, min, INT_MAX, &number, error));
    *value = (int)number;
    return SCRAWL_OK;
}

static Status parse_real(const char *name, const char *text, double *value, Error *error) {
    if (!number_parse(text, value))
        return FAIL(error, SCRAWL_BAD_USAGE, "`%s` takes a number such as 0.9, not '%s'", name, text);
    return SCRAWL_OK;
}

static Status parse_seed(const char *text, uint64_t *seed, Error *error) {
    Settings settings = {0};
    TRY(settings_set(&settings, "seed", text, error));
    *seed = settings.seed;
    return SCRAWL_OK;
}

static Status parse_option(const char *name, const char *value, SampleRequest *request, Error *error) {
    if (strcmp(name, "length") == 0)
        return number_parse_flag(name, value, 0, MAX_LENGTH, &request->length, error);
    if (strcmp(name, "count") == 0)
        return parse_int(name, value, 1, &request->count, error);
    if (strcmp(name, "temperature") == 0)
        return parse_real(name, value, &request->choice.temperature, error);
    if (strcmp(name, "top-k") == 0)
        return parse_int(name, value, 0, &request->choice.top_k, error);
    if (strcmp(name, "top-p") == 0)
        return parse_real(name, value, &request->choice.top_p, error);
    if (strcmp(name, "seed") == 0)
        return parse_seed(value, &request->seed, error);
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "a sampler has no option '%.200s'; it has length, count, temperature, top-k, top-p, stop and seed",
        name);
}

static Status set_stop(scrawl_sampler *sampler, const char *text, Error *error) {
    int32_t *ids;
    size_t count;
    TRY(tokenizer_encode(&sampler->model->tokenizer, text, "the stop text", &ids, &count, error));
    free(ids);
    char *copy = strdup(text);
    if (!copy)
        return FAIL_NO_MEMORY(error, "the stop text");
    free(sampler->stop);
    sampler->request.stop = sampler->stop = copy;
    return SCRAWL_OK;
}

Status scrawl_sampler_set(scrawl_sampler *sampler, const char *name, const char *value, Error *error) {
    REQUIRE(sampler, error);
    REQUIRE(name, error);
    REQUIRE(value, error);
    if (strcmp(name, "stop") == 0)
        return set_stop(sampler, value, error);
    SampleRequest request = sampler->request;
    TRY(parse_option(name, value, &request, error));
    TRY(choice_check(&request.choice, error));
    sampler->request = request;
    return SCRAWL_OK;
}

typedef struct {
    scrawl_sample_callback callback;
    void *context;
} Receiver;

static bool pass_piece(void *context, int sample, const char *text, size_t size, bool end) {
    (void)sample;
    const Receiver *receiver = context;
    if (!end && size == 0)
        return true;
    return receiver->callback(receiver->context, end ? NULL : text, size) == 0;
}

/* Each prompt gets draws of its own. */
static SampleRequest next_request(scrawl_sampler *sampler, const char *prompt) {
    SampleRequest request = sampler->request;
    request.prompt = prompt;
    sampler->request.seed = random_stream(request.seed, "next prompt");
    return request;
}

Status scrawl_sample_stream(scrawl_sampler *sampler, const char *prompt, scrawl_sample_callback callback,
                            void *context, Error *error) {
    REQUIRE(sampler, error);
    REQUIRE(callback, error);
    SampleRequest request = next_request(sampler, prompt);
    return sampler_run(sampler->sampler, &request, pass_piece, &(Receiver){callback, context}, error);
}

Status scrawl_sample(scrawl_sampler *sampler, const char *prompt, const char **text, size_t *size,
                     Error *error) {
    REQUIRE(text, error);
    REQUIRE(sampler, error);
    Buffer written = {0}; /* the last result stays until the end, since it may be this prompt */
    SampleRequest request = next_request(sampler, prompt);
    Status status = sampler_collect(sampler->sampler, &request, &written, error);
    if (status != SCRAWL_OK)
        buffer_free(&written);
    buffer_free(&sampler->text);
    sampler->text = written;
    *text = buffer_text(&written);
    if (size)
        *size = written.size;
    return status;
}
