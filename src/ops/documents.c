/* Where documents start.                     ids, starts: [batch, rows]
 *
 *   starts[p] = the last position s <= p with ids[s] = boundary, or 0 if there is none
 *
 * The boundary is thus the first token of the document after it. The result is ids, and has no gradient.
 */
#include "ops/documents.h"

#include "ops/history.h"

static void forward(const Node *node) {
    const Tensor *history = node->inputs[0], *starts = node->output;
    int32_t boundary = *(const int32_t *)node->options;
    int first = node->tape->position, rows = starts->shape.rows;
    for (size_t b = 0; b < (size_t)starts->shape.batch; b++) {
        const int32_t *ids = tensor_ids(history) + b * history->shape.rows;
        int start = first; /* a decoding tape has earlier positions */
        while (start > 0 && ids[start] != boundary)
            start--;
        for (int i = 0; i < rows; i++) {
            start = ids[first + i] == boundary ? first + i : start;
            tensor_ids(starts)[b * rows + i] = start;
        }
    }
}

static const Op documents = {"documents", forward, NULL, ALL_INPUTS | OUTPUT};

void documents_isolate(Tape *tape, Tensor *ids, int32_t boundary) {
    if (boundary < 0 || !tape_accepts(tape, &documents, "i", &ids))
        return;
    Tensor *inputs[MAX_INPUTS] = {history_of(tape, ids)};
    tape->starts = node_output(tape_record(tape, &documents, inputs, ids->shape, &boundary, sizeof boundary));
    if (tape->starts)
        tape->starts->kind = TENSOR_IDS;
}
