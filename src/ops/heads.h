/* What the attention ops share: tensors [batch, rows, heads * width], seen one head at a time. */
#ifndef OPS_HEADS_H
#define OPS_HEADS_H

#include "autograd/tape.h"

/* Where a head starts. `index` counts the heads of all sequences. */
static inline size_t head_offset(const Tensor *tensor, size_t index, size_t heads) {
    size_t cols = tensor->shape.cols;
    return index / heads * tensor->shape.rows * cols + index % heads * (cols / heads);
}

/* Whether queries, keys, values and key lengths (or NULL) fit together, when `group` heads of q share each
 * head of k and v. If not, the tape has an error. */
bool heads_fit(Tape *tape, const Op *op, const Tensor *q, const Tensor *k, const Tensor *v,
               const Tensor *lengths, int heads, int group);

#endif
