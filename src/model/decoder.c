#include "model/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "model/recorder.h"

/* One character at a time reads every weight for a single use. Prompts and refills go in longer
 * strides, each on a tape of its own; the tapes share the cache. Only a large model, which packs its weights
 * anew for each stride, takes the longest. */
static const int STRIDES[] = {128, 32, 8, 1};

struct Decoder {
    int streams, context, vocabulary_size;
    Parameters *cache;
    Packing *packing;
    Tape *tapes[COUNT_OF(STRIDES)]; /* NULL for a stride that is not used */
    Recording models[COUNT_OF(STRIDES)];
    int32_t *window; /* [streams, context]: the characters that the model sees */
    int length;      /* how many of those there are, ... */
    int cached;      /* ... and how many of them the cache holds */
    float *logits;
};

static Status record_tapes(Decoder *decoder, const Model *model, const Machine *machine, Error *error) {
    TRY(packing_create(model->parameters, machine, false, &decoder->packing, error));
    bool large = parameters_are_large(model->parameters);
    decoder->cache->sparse = large; /* most texts end long before the context does */
    for (size_t i = large ? 0 : 1; i < COUNT_OF(STRIDES); i++) {
        if (STRIDES[i] > decoder->context)
            continue;
        Tape *tape = decoder->tapes[i] = tape_create(model->parameters, machine);
        if (!tape)
            return FAIL_NO_MEMORY(error, "the decoder");
        tape->cache = decoder->cache;
        tape->capacity = decoder->context;
        tape->packing = decoder->packing;
        decoder->models[i] = model_record(tape, model, decoder->streams, STRIDES[i], PASS_PREDICT);
        TRY(scrawl_tape_plan(tape, NULL, error));
    }
    return SCRAWL_OK;
}

Status decoder_create(const Model *model, const Machine *machine, int streams, Decoder **decoder,
                      Error *error) {
    *decoder = NULL;
    Decoder *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error, "the decoder");
    *made = (Decoder){
        .streams = streams, .context = model->settings.context, .vocabulary_size = model->tokenizer.size};
    made->cache = scrawl_parameters_new(0);
    made->window = calloc(size_multiply(streams, made->context), sizeof *made->window);
    made->logits = floats_new(size_multiply(streams, made->vocabulary_size));
    Status status = made->cache && made->window && made->logits ? record_tapes(made, model, machine, error)
                                                                : FAIL_NO_MEMORY(error, "the decoder");
    if (status == SCRAWL_OK)
        *decoder = made;
    else
        decoder_free(made);
    return status;
}

void decoder_free(Decoder *decoder) {
    if (!decoder)
        return;
    for (size_t i = 0; i < COUNT_OF(STRIDES); i++)
        scrawl_tape_free(decoder->tapes[i]);
    packing_free(decoder->packing);
    scrawl_parameters_free(decoder->cache);
    free(decoder->window);
    free(decoder->logits);
    free(decoder);
}

void decoder_reset(Decoder *decoder) {
    decoder->length = decoder->cached = 0;
}

/* Appends column `column` of ids [streams, count] to the window. Cached keys and values depend on
 * their position and on all before them, so dropping the first half voids the whole cache. */
static void append(Decoder *decoder, const int32_t *ids, size_t count, size_t column) {
    int dropped = decoder->length == decoder->context ? decoder->context - decoder->context / 2 : 0;
    if (dropped)
        decoder->cached = 0;
    decoder->length -= dropped;
    for (size_t stream = 0; stream < (size_t)decoder->streams; stream++) {
        int32_t *window = decoder->window + stream * decoder->context;
        if (dropped)
            memmove(window, window + dropped, decoder->length * sizeof *window);
        window[decoder->length] = ids[stream * count + column];
    }
    decoder->length++;
}

static void advance(Decoder *decoder, size_t which) {
    const Recording *model = &decoder->models[which];
    size_t stride = STRIDES[which], vocabulary = decoder->vocabulary_size;
    for (size_t stream = 0; stream < (size_t)decoder->streams; stream++)
        memcpy(tensor_ids(model->inputs) + stream * stride,
               decoder->window + stream * decoder->context + decoder->cached, stride * sizeof(int32_t));
    decoder->tapes[which]->position = decoder->cached;
    scrawl_forward(decoder->tapes[which]);
    decoder->cached += STRIDES[which];
    size_t rows = model->logits->shape.rows;
    for (size_t stream = 0; stream < (size_t)decoder->streams; stream++)
        memcpy(decoder->logits + stream * vocabulary,
               model->logits->values + ((stream + 1) * rows - 1) * vocabulary, vocabulary * sizeof(float));
}

const float *decoder_feed(Decoder *decoder, const int32_t *ids, int count) {
    for (int column = 0; column < count; column++)
        append(decoder, ids, count, column);
    for (size_t which = 0; which < COUNT_OF(STRIDES); which++)
        while (decoder->tapes[which] && decoder->length - decoder->cached >= STRIDES[which])
            advance(decoder, which);
    return decoder->logits;
}
