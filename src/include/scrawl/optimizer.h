/* Updating parameters by their gradients, for a training loop of your own. */
#ifndef SCRAWL_OPTIMIZER_H
#define SCRAWL_OPTIMIZER_H

#include "settings.h"
#include "tape.h"

typedef struct scrawl_optimizer scrawl_optimizer;

/* For parameters whose tape has been planned with a loss. Free it before them. Of `settings` it takes
 * optimizer, lr, muon-lr, weight-decay, clip and the machine settings; NULL is AdamW at a rate of 0.001,
 * with weight decay 0.1 and clip 1.
 * Errors: SCRAWL_NO_MEMORY, and SCRAWL_BAD_USAGE for parameters that have no gradients yet. */
SCRAWL_API scrawl_status scrawl_optimizer_new(scrawl_parameters *parameters, const scrawl_settings *settings,
                                              scrawl_optimizer **optimizer, scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_optimizer_free(scrawl_optimizer *optimizer);

/* Clips the gradients, updates every parameter at `rate_share` times the settings' rates, and zeroes the
 * gradients. A warm-up or a decay is a share that changes from step to step.
 * Errors, which change nothing: SCRAWL_DIVERGED if a gradient is not finite; SCRAWL_BAD_USAGE for a
 * share that is negative or not finite, or if parameters were added after the optimizer was made. */
SCRAWL_API scrawl_status scrawl_optimizer_step(scrawl_optimizer *optimizer, double rate_share,
                                               scrawl_error *error);

/* The Euclidean norm of all gradients together; 0 if there are none. */
SCRAWL_API double scrawl_gradient_norm(const scrawl_parameters *parameters);

/* Drops what scrawl_backward has added up since the last step. */
SCRAWL_API void scrawl_zero_gradients(scrawl_parameters *parameters);

#endif
