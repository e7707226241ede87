/* Documents that lie one after the other in a sequence. Once a tape knows where they start, each op that
 * looks back or counts positions takes tape->starts as one more input, and treats every document as a
 * sequence of its own. Without it, `starts` is NULL below, and a sequence is one document. */
#ifndef OPS_DOCUMENTS_H
#define OPS_DOCUMENTS_H

#include "autograd/tape.h"

/* Sets tape->starts: in ids [batch, rows], each `boundary` opens a document. A negative one,
 * which a vocabulary without a boundary gives, changes nothing. */
void documents_isolate(Tape *tape, Tensor *ids, int32_t boundary);

/* The position at which the document of a row starts. `row` counts the rows of all sequences. */
static inline int document_start(const Tensor *starts, size_t row) {
    return starts ? tensor_ids(starts)[row] : 0;
}

/* How many tokens of its document stand before a row of x. */
static inline int document_position(const Tensor *starts, const Tensor *x, size_t row) {
    return x->tape->position + (int)(row % (size_t)x->shape.rows) - document_start(starts, row);
}

/* How many of `count` rows of one sequence, from `row` on, are of that row's document. */
static inline size_t document_rows(const Tensor *starts, size_t row, size_t count) {
    size_t same = starts ? 1 : count;
    while (same < count && document_start(starts, row + same) == document_start(starts, row))
        same++;
    return same;
}

#endif
