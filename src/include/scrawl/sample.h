/* Writing text with a model. A sampler belongs to one thread at a time; several may share a model. */
#ifndef SCRAWL_SAMPLE_H
#define SCRAWL_SAMPLE_H

#include "model.h"

typedef struct scrawl_sampler scrawl_sampler;

/* The caller frees the sampler, before the model. `settings` and `notes` may be NULL. Of the settings,
 * it takes those that were set in SCRAWL_GROUP_MACHINE and SCRAWL_GROUP_SAMPLING.
 * Errors: SCRAWL_NO_MEMORY, SCRAWL_BAD_USAGE for kernels that this CPU lacks, and SCRAWL_BAD_INPUT for a
 * stop text outside the vocabulary. */
SCRAWL_API scrawl_status scrawl_sampler_new(const scrawl_model *model, const scrawl_settings *settings,
                                            const scrawl_notes *notes, scrawl_sampler **sampler,
                                            scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_sampler_free(scrawl_sampler *sampler);

/* Changes a setting of SCRAWL_GROUP_SAMPLING (length, count, temperature, top-k, top-p or stop), or "seed",
 * which starts at 1. The same seed, followed by the same calls, gives the same texts. The value is copied.
 * Errors: SCRAWL_BAD_USAGE for an unknown name or a value out of range, SCRAWL_BAD_INPUT for a stop
 * text outside the vocabulary, SCRAWL_NO_MEMORY. None changes anything. */
SCRAWL_API scrawl_status scrawl_sampler_set(scrawl_sampler *sampler, const char *name, const char *value,
                                            scrawl_error *error);

/* Continues a UTF-8 prompt (NULL for none), with new random draws at each call. `text` gets the samples,
 * each starting with the prompt, with a newline between two and a NUL at the end. The sampler owns it
 * until the next call. `size` may be NULL; it matters for a model of bytes, which can write NULs.
 * Errors: SCRAWL_BAD_INPUT names a character of the prompt that is outside the vocabulary;
 * SCRAWL_NO_MEMORY; SCRAWL_DIVERGED if the model's predictions are not finite. */
SCRAWL_API scrawl_status scrawl_sample(scrawl_sampler *sampler, const char *prompt, const char **text,
                                       size_t *size, scrawl_error *error);

/* Receives the samples in order, each in pieces that last for the call and have no NUL after them: the
 * prompt, then whole characters as they are chosen. `piece` is NULL at the end of each sample.
 * Return 0 to go on, anything else to stop. */
typedef int (*scrawl_sample_callback)(void *context, const char *piece, size_t size);

/* Like scrawl_sample, but hands over the text as it is written. SCRAWL_STOPPED if the callback stops it. */
SCRAWL_API scrawl_status scrawl_sample_stream(scrawl_sampler *sampler, const char *prompt,
                                              scrawl_sample_callback callback, void *context,
                                              scrawl_error *error);

#endif
