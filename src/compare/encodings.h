/* Pictures of how a model is told about position. */
#ifndef COMPARE_ENCODINGS_H
#define COMPARE_ENCODINGS_H

#include "model/model.h"

/* Appends a heat map of the model's encoding, and one of how it relates each position to each other. */
void encoding_write(Buffer *page, const Model *model);

#endif
