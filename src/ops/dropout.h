/* The dropout mask, which attention shares. */
#ifndef OPS_DROPOUT_H
#define OPS_DROPOUT_H

#include "autograd/tape.h"

/* One place in the model that drops. */
typedef struct {
    int number;
    float rate;
} DropoutSite;

/* Numbers a new site. A rate outside [0, 1) gives false, and an error on the tape. */
bool dropout_site(Tape *tape, const Op *op, float rate, DropoutSite *site);

/* The mask of one of the tape's sequences at the tape's step. `part` tells its heads apart. */
Dropout dropout_mask(const Tape *tape, DropoutSite site, size_t sequence, int part);

#endif
