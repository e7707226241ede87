#include "ops/heads.h"

bool heads_fit(Tape *tape, const Op *op, const Tensor *q, const Tensor *k, const Tensor *v,
               const Tensor *lengths, int heads, int group) {
    if (heads < 1)
        tape_fail(tape, SCRAWL_BAD_USAGE, "%s: there must be at least one head, not %d", op->name, heads);
    else if (q->shape.batch != k->shape.batch || q->shape.cols != k->shape.cols * group)
        tape_mismatch(tape, op, "q and k must have one batch and width", q, k);
    else if (k->shape.batch != v->shape.batch || k->shape.rows != v->shape.rows)
        tape_mismatch(tape, op, "k and v must have one batch and length", k, v);
    else if (k->shape.cols % (heads / group) || v->shape.cols % (heads / group))
        tape_mismatch(tape, op, "the widths of k and v must be multiples of the heads", k, v);
    else if (lengths && !same_shape(lengths->shape, (Shape){k->shape.batch, 1, 1}))
        tape_mismatch(tape, op, "key_lengths must hold one id for each sequence of k", lengths, k);
    return tape->error.status == SCRAWL_OK;
}
