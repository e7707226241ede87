/* Weights laid out as the product kernel reads them. A weight is multiplied many times between two
 * updates, so it is packed once for all of them. Tapes work without a packing, only slower. */
#ifndef AUTOGRAD_PACKING_H
#define AUTOGRAD_PACKING_H

#include "autograd/parameters.h"
#include "kernels/machine.h"

typedef struct Packing Packing;

/* Forward multiplies by W^T and backward by W, and each has a layout of its own. */
typedef enum { PACKED_FORWARD, PACKED_BACKWARD } PackedFor;

/* Packs the present weights, but for views. Gives NULL, which is a valid packing of nothing, for OpenBLAS and
 * for a large model, whose weights are packed about as fast on the way. */
Status packing_create(const Parameters *parameters, const Machine *machine, bool with_backward,
                      Packing **packing, Error *error);

void packing_free(Packing *packing);

/* Packs again, after the weights have changed. */
void packing_refresh(Packing *packing);

/* The panels of parameter `index`, or NULL. */
const float *packing_panels(const Packing *packing, int index, PackedFor use);

#endif
