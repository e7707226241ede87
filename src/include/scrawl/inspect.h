/* What a model does with one prompt: each token's surprise, and each attention head's part in it. */
#ifndef SCRAWL_INSPECT_H
#define SCRAWL_INSPECT_H

#include "model.h"

typedef struct {
    size_t size; /* sizeof(scrawl_inspect_options): later releases may add fields */
    /* The head that is shown step by step, counted from 0. For either number, -1 means that of the head
     * which the loss misses most. */
    int layer, head;
    const char *page, *subject; /* an HTML page to write, and what stands under its heading; or NULL */
    scrawl_notes notes;
} scrawl_inspect_options;

/* `settings` and `options` may be NULL. Of the settings, it takes those that were set among context, threads,
 * precision and products. Of a prompt longer than the context it reads the end, with a note. A model of
 * documents reads the prompt as the start of one.
 * Errors, which leave no report: SCRAWL_BAD_USAGE for an empty prompt, or a character, head or context that
 * the model lacks; SCRAWL_IO_FAILED, also where the page would replace a file that is not named as one;
 * SCRAWL_DIVERGED; SCRAWL_NO_MEMORY. */
SCRAWL_API scrawl_status scrawl_inspect(const scrawl_model *model, const char *prompt,
                                        const scrawl_settings *settings,
                                        const scrawl_inspect_options *options, scrawl_report **report,
                                        scrawl_error *error);

#endif
