/* What a model does with one prompt: each character's surprise, and each attention head's part in it.
 *
 *   scrawl_inspection *inspection;
 *   scrawl_inspection_new(NULL, NULL, &inspection, &error);
 *   scrawl_inspection_set_page(inspection, "fox.html", "runs/book", &error);
 *   scrawl_inspection_run(inspection, model, "The fox", &error);
 *   puts(scrawl_inspection_json(inspection));
 *   scrawl_inspection_free(inspection);
 */
#ifndef SCRAWL_INSPECT_H
#define SCRAWL_INSPECT_H

#include "model.h"

typedef struct scrawl_inspection scrawl_inspection;

/* Copies `settings` and `notes`, which may be NULL. Of the settings, it takes those that were set among
 * context, threads, precision and products. */
SCRAWL_API scrawl_status scrawl_inspection_new(const scrawl_settings *settings, const scrawl_notes *notes,
                                               scrawl_inspection **inspection, scrawl_error *error);

SCRAWL_API void scrawl_inspection_free(scrawl_inspection *inspection);

/* Asks for an HTML page, with `subject` under its heading. */
SCRAWL_API scrawl_status scrawl_inspection_set_page(scrawl_inspection *inspection, const char *path,
                                                    const char *subject, scrawl_error *error);

/* The head that the page shows step by step, counted from 0. For either number -1, as at first, means
 * that of the head which the loss misses most. */
SCRAWL_API scrawl_status scrawl_inspection_set_head(scrawl_inspection *inspection, int layer, int head,
                                                    scrawl_error *error);

/* Of a prompt longer than the context it reads the end, with a note. Errors: SCRAWL_BAD_USAGE for an empty
 * prompt, or a character, head or context that the model lacks; SCRAWL_IO_FAILED, also where the page would
 * replace a file that is not named as one; SCRAWL_DIVERGED; SCRAWL_NO_MEMORY. */
SCRAWL_API scrawl_status scrawl_inspection_run(scrawl_inspection *inspection, const scrawl_model *model,
                                               const char *prompt, scrawl_error *error);

/* The result as `scrawl inspect` prints it, with --json and without. Both are NULL unless the last run
 * succeeded, and last until the next. */
SCRAWL_API const char *scrawl_inspection_json(const scrawl_inspection *inspection);
SCRAWL_API const char *scrawl_inspection_summary(const scrawl_inspection *inspection);

#endif
