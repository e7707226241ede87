#include "scrawl/sample.h"

#include <stdlib.h>
#include <string.h>

#include "api/require.h"
#include "base/random.h"
#include "sample/sampler.h"
#include "settings/machine.h"

struct scrawl_sampler {
    Sampler inner;
    Settings settings; /* those of sampling, and the seed */
    char *stop;        /* kept apart, since scrawl_sampler_set takes one of any length */
    Buffer text;       /* the result of scrawl_sample */
};

static Status set_stop(scrawl_sampler *sampler, const char *text, Error *error) {
    int32_t *ids;
    size_t count;
    TRY(tokenizer_encode(&sampler->inner.model->tokenizer, text, "the stop text", &ids, &count, error));
    free(ids);
    char *copy = strdup(text);
    if (!copy)
        return FAIL_NO_MEMORY(error, "the stop text");
    free(sampler->stop);
    sampler->stop = copy;
    return SCRAWL_OK;
}

Status scrawl_sampler_new(const Model *model, const Settings *settings, const Notes *notes,
                          scrawl_sampler **sampler, Error *error) {
    REQUIRE(error, sampler);
    *sampler = NULL;
    REQUIRE(error, model);
    Machine machine;
    TRY(machine_for_use(settings, notes, &machine, error));
    scrawl_sampler *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "a sampler");
    made->inner = (Sampler){.model = model, .machine = machine};
    settings_defaults(&made->settings);
    if (settings)
        settings_override(&made->settings, settings, SCRAWL_GROUP_SAMPLING);
    Status status = set_stop(made, made->settings.stop, error);
    if (status == SCRAWL_OK)
        *sampler = made;
    else
        scrawl_sampler_free(made);
    return status;
}

void scrawl_sampler_free(scrawl_sampler *sampler) {
    if (!sampler)
        return;
    decoder_free(sampler->inner.decoder);
    free(sampler->stop);
    buffer_free(&sampler->text);
    free(sampler);
}

Status scrawl_sampler_set(scrawl_sampler *sampler, const char *name, const char *value, Error *error) {
    REQUIRE(error, sampler, name, value);
    if (strcmp(name, "stop") == 0)
        return set_stop(sampler, value, error);
    const Setting *row;
    TRY(setting_require(name, strcmp(name, "seed") == 0 ? EVERY_GROUP : SCRAWL_GROUP_SAMPLING, &row, error));
    return setting_parse(row, value, &sampler->settings, error);
}

/* Each prompt gets draws of its own. */
static SampleRequest next_request(scrawl_sampler *sampler, const char *prompt) {
    Settings *settings = &sampler->settings;
    SampleRequest request = {.prompt = prompt,
                             .length = settings->length,
                             .count = settings->count,
                             .stop = sampler->stop,
                             .seed = settings->seed,
                             .choice = {settings->temperature, settings->top_k, settings->top_p}};
    settings->seed = random_stream(settings->seed, "next prompt");
    return request;
}

Status scrawl_sample_stream(scrawl_sampler *sampler, const char *prompt, scrawl_sample_callback callback,
                            void *context, Error *error) {
    REQUIRE(error, sampler, callback);
    SampleRequest request = next_request(sampler, prompt);
    return sampler_run(&sampler->inner, &request, callback, context, error);
}

Status scrawl_sample(scrawl_sampler *sampler, const char *prompt, const char **text, size_t *size,
                     Error *error) {
    REQUIRE(error, text, sampler);
    Buffer written = {0}; /* the last result stays until the end, since it may be this prompt */
    SampleRequest request = next_request(sampler, prompt);
    Status status = sampler_collect(&sampler->inner, &request, &written, error);
    if (status != SCRAWL_OK)
        buffer_free(&written);
    buffer_free(&sampler->text);
    sampler->text = written;
    *text = buffer_text(&written);
    if (size)
        *size = written.size;
    return status;
}
