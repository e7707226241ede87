/* Writing text with a model. A sampler belongs to one thread at a time; several may share a model. */
#ifndef SCRAWL_SAMPLE_H
#define SCRAWL_SAMPLE_H

#include "model.h"

typedef struct scrawl_sampler scrawl_sampler;

/* The caller frees the sampler, before the model. `settings` and `notes` may be NULL, and serve this call
 * only. Of the settings, it takes those that were set in SCRAWL_GROUP_MACHINE and SCRAWL_GROUP_SAMPLING; and
 * for the files that it reads "encoding", and "field" or "separator" where they differ from the model's own.
 * Errors: SCRAWL_BAD_USAGE for kernels that this CPU lacks, and those of scrawl_sampler_set. */
SCRAWL_API scrawl_status scrawl_sampler_new(const scrawl_model *model, const scrawl_settings *settings,
                                            const scrawl_notes *notes, scrawl_sampler **sampler,
                                            scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_sampler_free(scrawl_sampler *sampler);

/* Where the remarks of later calls go: that a quote in the prompt was replaced, or that fewer samples were
 * found than "count". The struct is copied, and its context must stay valid. NULL, as at first, drops them.
 */
SCRAWL_API void scrawl_sampler_set_notes(scrawl_sampler *sampler, const scrawl_notes *notes);

/* Changes a setting of SCRAWL_GROUP_SAMPLING, or one of these. The value is copied.
 *
 *   seed    starts at 1. The same seed, followed by the same calls, gives the same texts.
 *   echo    on|off: a sample begins with its prompt. It starts on.
 *   escape  on|off: \n, \t and \\ are read as in C, in the prompts and stop texts that are given from now on.
 *   chat    on|off: a prompt is the user's next turn, and a sample is the reply alone. The first sample joins
 *           the conversation. Setting it again forgets the conversation. It needs a ChatML model.
 *   system  the conversation's system prompt, in place of the model's own
 *
 * Until "length" is set, a sample ends at a sentence or line, or is one whole document. "exclude" reads its
 * file at once, and adds to what is excluded; "" empties that.
 * Errors: SCRAWL_BAD_USAGE for an unknown name, a value out of range or a model that cannot chat;
 * SCRAWL_BAD_INPUT for a stop text outside the vocabulary; those of reading a text; SCRAWL_NO_MEMORY. None
 * changes anything. */
SCRAWL_API scrawl_status scrawl_sampler_set(scrawl_sampler *sampler, const char *name, const char *value,
                                            scrawl_error *error);

/* Reads a prompt from a file, or from standard input for "-", as a text to train on is read. One line break
 * at its end is dropped. The sampler owns the result until the next such call. Errors: those of reading a
 * text. */
SCRAWL_API scrawl_status scrawl_sampler_read_prompt(scrawl_sampler *sampler, const char *path,
                                                    const char **prompt, scrawl_error *error);

/* Continues a UTF-8 prompt (NULL for none), with new random draws at each call. `text` gets the samples, with
 * a newline between two and a NUL at the end. The sampler owns it until the next call. `size` may be NULL; it
 * matters for a model that can write NULs. A quote, dash or space that the model lacks becomes one that it
 * has. With "unique", "exclude", "min-length" or "max-length" there may be fewer samples than "count".
 * Errors: SCRAWL_BAD_INPUT names any other character outside the vocabulary, or says that no sample passed;
 * SCRAWL_BAD_USAGE for settings that contradict each other; SCRAWL_NO_MEMORY; SCRAWL_DIVERGED if the model's
 * predictions are not finite. */
SCRAWL_API scrawl_status scrawl_sample(scrawl_sampler *sampler, const char *prompt, const char **text,
                                       size_t *size, scrawl_error *error);

/* Receives the samples in order, each in pieces that last for the call and have no NUL after them. No
 * character is split between two pieces, and only a model of bytes writes anything but UTF-8. `piece` is NULL
 * at the end of each sample. Return 0 to go on, anything else to stop. */
typedef int (*scrawl_sample_callback)(void *context, const char *piece, size_t size);

/* Like scrawl_sample, but hands over the text as it is written. SCRAWL_STOPPED if the callback stops it. */
SCRAWL_API scrawl_status scrawl_sample_stream(scrawl_sampler *sampler, const char *prompt,
                                              scrawl_sample_callback callback, void *context,
                                              scrawl_error *error);

/* The same, but goes on from the end of the last call's first sample, which it does not repeat.
 * SCRAWL_BAD_USAGE in a chat, where the way to get more is to ask for it. */
SCRAWL_API scrawl_status scrawl_sample_more(scrawl_sampler *sampler, scrawl_sample_callback callback,
                                            void *context, scrawl_error *error);

#endif
