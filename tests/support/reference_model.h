/* The language model in double precision, built from the reference ops. */
#ifndef SUPPORT_REFERENCE_MODEL_H
#define SUPPORT_REFERENCE_MODEL_H

#include "model/model.h"
#include "support/arrays.h"

typedef struct {
    const Model *model; /* for the settings and the weights' names */
    Array weights;      /* a copy of the flat array */
    /* NULL, or dropout's factors: for the embeddings, then in each layer for the attention weights, the
     * mixer's output and the FFN's. */
    const Array *kept;
} ReferenceModel;

ReferenceModel reference_model(const Model *model);

/* One parameter's part of a flat array. It shares the array's memory. */
Array parameter_part(const Parameter *parameter, Array flat);

/* ids [sequences, length, 1] -> [sequences, length, vocabulary]. */
Array reference_logits(const ReferenceModel *reference, Array ids);

#endif
