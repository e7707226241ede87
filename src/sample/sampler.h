/* Writing text with a model. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "sample/request.h"
#include "sample/streams.h"
#include "scrawl/sample.h"

/* Checks the request before it writes anything. SCRAWL_STOPPED if the writer stopped it. A line or document
 * comes without its boundary. If the sieve lets too few samples through, a note says how many there were; if
 * it lets none through, that is SCRAWL_BAD_INPUT. */
Status sampler_run(Sampler *sampler, const SampleRequest *request, scrawl_sample_callback write,
                   void *context, Error *error);

/* Gathers samples in `text`, with a newline between two. Its callback is `collect`. */
typedef struct {
    Buffer *text;
    bool between; /* a sample has ended, and the next has not begun */
} Collector;

int collect(void *collector, const char *piece, size_t size);

/* Appends the samples of one request to `text`. */
Status sample_text(const Model *model, const Machine *machine, const SampleRequest *request, Buffer *text,
                   Error *error);

#endif
