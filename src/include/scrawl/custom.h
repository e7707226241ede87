/* Ops of your own, and checking a gradient. */
#ifndef SCRAWL_CUSTOM_H
#define SCRAWL_CUSTOM_H

#include <stddef.h>

#include "tape.h"

/* A tensor as an op sees it. The pointers last for one call. */
typedef struct {
    scrawl_shape shape;
    size_t size;              /* batch * rows * cols */
    float *values, *gradient; /* the gradient is NULL going forward; both are NULL for ids */
    const int32_t *ids;       /* NULL for floats */
} scrawl_operand;

/* `inputs` has the op's inputs in order. It runs on the thread that replays the tape. */
typedef void (*scrawl_op_function)(void *context, const scrawl_operand *inputs, const scrawl_operand *output);

typedef struct {
    const char *name;           /* for messages and graphs */
    scrawl_op_function forward; /* overwrites all of output->values, and changes nothing else */
    /* Reads output->gradient and any values, and ADDS to each input's gradient, since other ops may have
     * added theirs already. NULL lets no gradient through. */
    scrawl_op_function backward;
    void *context; /* yours; it must outlive the tape's replays */
} scrawl_op;

/* Records `op` on 0 to 6 inputs, floats or ids, and returns its result of the given shape, which the tape
 * owns. The op and its name are copied. On a bad argument it returns NULL and leaves an error on the tape. */
SCRAWL_API scrawl_tensor *scrawl_custom(scrawl_tape *tape, const scrawl_op *op, scrawl_tensor *const *inputs,
                                        int count, scrawl_shape shape);

/* Compares backward with central differences of forward, element by element and with signs, for every
 * input and parameter of a tape that is planned with a loss. The loss may have any shape: each element gets
 * a random weight, so that errors cannot cancel. Fill the inputs with varied values of about 1 first.
 *
 * The arithmetic is fp32, so an element passes within 1%, plus 0.1% of its tensor's largest, plus about
 * 1e-4 of the loss's norm for rounding: a gradient smaller than that cannot be told from zero.
 * Each costs two or more forward passes: `limit`, unless 0, is the most that are checked in one tensor.
 * Values, and the parameters' gradients, are left as they were.
 *
 * Errors: SCRAWL_WRONG_GRADIENT names the first wrong element and gives both numbers; SCRAWL_DIVERGED if
 * the loss is not finite; SCRAWL_NO_MEMORY; SCRAWL_BAD_USAGE for a tape without a loss, or in bf16. */
SCRAWL_API scrawl_status scrawl_check_gradients(scrawl_tape *tape, size_t limit, scrawl_error *error);

#endif
