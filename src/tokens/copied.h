/* How much of a sample the model recited instead of composing. */
#ifndef TOKENS_COPIED_H
#define TOKENS_COPIED_H

#include "tokens/corpus.h"

/* Shorter runs are common phrases and names, which any writer repeats. */
enum { COPIED_MIN_RUN = 32 };

/* The share, from 0 to 1, of a sample's characters that lie in a run of at least COPIED_MIN_RUN that one
 * training document also has. A shorter sample is copied if it is a whole training document. For a corpus
 * of `lines`, it is the share of the sample's lines that are whole training lines. `sample` is `size` bytes
 * as the sampler wrote them. */
Status copied_share(const Corpus *corpus, bool lines, const char *sample, size_t size, double *share,
                    Error *error);

#endif
