/* Reading attention out of a model that never stores it.
 *
 * The fused op gives P V and keeps no P. But P I = P: the same op on the same Q and K, with an identity
 * matrix in place of each head's V, gives the weights themselves, masks and bias included. */
#ifndef INSPECT_HEADS_H
#define INSPECT_HEADS_H

#include "model/recorder.h"
#include "report/inspect_page.h"
#include "scrawl/ops.h"

/* One layer's attention, with its heads side by side in each tensor. */
typedef struct {
    Tensor *q, *k, *v, *output; /* the model's own, [1, n, heads * d]; k and v may have fewer heads */
    Tensor *maps;               /* [1, n, heads * n] */
    scrawl_attention_options options;
    const Node *projection; /* that reads `output`, and adds the result to the residual stream */
} LayerView;

/* Adds the maps to a tape that holds a PASS_INSPECT of one sequence, and lets it be replayed from any layer's
 * projection. Gives a view of each layer, which the tape owns. Errors stay on the tape. */
LayerView *heads_record_maps(Tape *tape, const Settings *settings);

/* After a forward pass: every head's weights, entropy and distance. */
Status heads_read(const LayerView *layers, int layer_count, Arena *arena, Inspection *inspection,
                  Error *error);

/* The steps that lead to one head's weights, and from them to its output. */
Status heads_read_steps(const LayerView *layers, const InspectedHead *head, Arena *arena, HeadSteps *steps,
                        Error *error);

#endif
