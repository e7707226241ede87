#ifndef MODEL_NEAR_HEADS_H
#define MODEL_NEAR_HEADS_H

#include "model/model.h"

/* The setting `near-heads`: changes a new transformer's initial weights so that the first block's heads, up
 * to three, look 1, 2 and 3 positions back, and the first head of every other block 1 back. */
void near_heads_aim(Model *model);

#endif
