/* The decoder of a sampler, which outlives a request, since making one packs all the weights. */
#ifndef SAMPLE_STREAMS_H
#define SAMPLE_STREAMS_H

#include "base/buffer.h"
#include "model/decoder.h"

enum { STREAMS_MAX = 16 };

/* Start from {.model, .machine}. The model must outlive it, and its weights must not change meanwhile. */
typedef struct {
    const Model *model;
    Machine machine;
    Decoder *decoder;
    int streams; /* of the decoder */
    /* int32_t each: all that a decoder of one stream has been fed, if that is a conversation; else empty. */
    Buffer conversation;
} Sampler;

void sampler_close(Sampler *sampler);

/* How many samples of this model are worth decoding side by side. */
int streams_at_most(const Model *model);

/* Makes `streams` streams that hold `ids`, count >= 1, and gives their logits [streams, vocabulary]. The next
 * turn of a `conversation` costs only its new tokens. */
Status streams_start(Sampler *sampler, int streams, const int32_t *ids, size_t count, bool conversation,
                     const float **logits, Error *error);

/* Feeds each stream one id, and returns the next logits. */
const float *streams_advance(Sampler *sampler, const int32_t *ids);

/* Whether the model takes `next`, which may be TOKEN_UNKNOWN, for a usual thing to follow `ids`. That shows
 * that its text had them together. It voids what the streams held. */
Status streams_expect(Sampler *sampler, int streams, const int32_t *ids, size_t count, int32_t next,
                      bool *expected, Error *error);

#endif
