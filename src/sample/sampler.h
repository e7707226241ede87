/* Writing text with a model. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "base/buffer.h"
#include "model/decoder.h"
#include "sample/choose.h"
#include "scrawl/sample.h"

/* Start from {.model, .machine}. The model must outlive it, and its weights must not change meanwhile. */
typedef struct {
    const Model *model;
    Machine machine;
    Decoder *decoder; /* kept between requests; the owner frees it */
    int streams;      /* of the decoder */
} Sampler;

/* The numbers must be in the ranges of their settings. */
typedef struct {
    const char *prompt; /* UTF-8. NULL or "" starts as after a newline. */
    int64_t length;     /* new characters in a sample, at most */
    int count;          /* samples */
    const char *stop;   /* NULL, "", or a text that ends a sample once it is written; it is included */
    uint64_t seed;      /* the draws of sample i follow from the seed and i alone */
    Choice choice;
    bool whole; /* a sample that reaches `length` is cut back to the end of a sentence or line */
} SampleRequest;

/* What `scrawl sample` asks of this model when it is given no flag: one whole sample, with seed 1. */
SampleRequest sample_request_default(const Model *model);

/* Checks the prompt and the stop text before it writes anything. SCRAWL_STOPPED if the writer stopped it.
 * The samples of a model of lines are one line each, without the newline. */
Status sampler_run(Sampler *sampler, const SampleRequest *request, scrawl_sample_callback write,
                   void *context, Error *error);

/* Appends the samples to `text`, with a newline between two. */
Status sampler_collect(Sampler *sampler, const SampleRequest *request, Buffer *text, Error *error);

/* The same, with a sampler for this one request. */
Status sample_text(const Model *model, const Machine *machine, const SampleRequest *request, Buffer *text,
                   Error *error);

#endif
