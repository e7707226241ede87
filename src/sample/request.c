#include "sample/request.h"

#include "base/sizes.h"
#include "base/symbol.h"

/* A line, document or reply that has not ended after this many characters is most likely in a loop. */
enum { ITEM_LENGTH = 10000 };

/* Far more words than letters fit at any place, so a cut-off that suits letters makes BPE repeat itself. */
#define BPE_MIN_P 0.02

/* The default cut-off goes with the default temperature, so whoever gives a temperature starts without it. A
 * list does too: every rare first letter would be lost, and more of the samples would be copies. */
static double min_p_of(const Model *model, const Settings *settings) {
    if (settings_given(settings, "min-p"))
        return settings->min_p;
    if (model->settings.lines || settings_given(settings, "temperature"))
        return 0;
    return tokenizer_is_bpe(&model->tokenizer) ? BPE_MIN_P : settings->min_p;
}

SampleRequest sample_request(const Model *model, const Settings *settings, const Conversation *conversation) {
    SampleRequest request = {.echo = true,
                             .length = settings->length,
                             .whole = !settings_given(settings, "length"),
                             .count = settings->count,
                             .seed = settings->seed,
                             .choice = {.temperature = settings->temperature,
                                        .top_k = settings->top_k,
                                        .top_p = settings->top_p,
                                        .min_p = min_p_of(model, settings),
                                        .repeat_penalty = settings->repeat_penalty},
                             .leaves_loops = !settings_given(settings, "min-p"),
                             .repeat_window = settings->repeat_penalty == 1 ? 0 : settings->repeat_window,
                             .sieve = {.unique = settings->unique,
                                       .min_length = settings->min_length,
                                       .max_length = settings->max_length},
                             .conversation = conversation};
    if (request.whole && sample_is_item(model, &request))
        request.length = ITEM_LENGTH;
    if (request.whole)
        request.length = MAX(request.length, 2 * settings->min_length);
    /* One character too many is enough to drop a sample, but the length of a model of bytes counts those. */
    int64_t most = settings->max_length * (tokenizer_is_bytes(&model->tokenizer) ? SYMBOL_MAX_BYTES : 1);
    if (most && (request.whole || request.length > most)) {
        request.length = most + 1;
        request.whole = false;
    }
    return request;
}

SampleRequest sample_request_default(const Model *model) {
    Settings settings;
    settings_defaults(&settings);
    return sample_request(model, &settings, NULL);
}
