/* The causal language model, written once as calls of ops. Training, scoring, decoding and
 * inspection each record it on a tape of their own. */
#ifndef MODEL_TRANSFORMER_H
#define MODEL_TRANSFORMER_H

#include "autograd/tape.h"
#include "settings/settings.h"

typedef enum {
    PASS_PREDICT,
    PASS_TRAIN,  /* with dropout */
    PASS_INSPECT /* names blocks.N.mixer.q, .k and .v as the mixer takes them, and its result .mixed */
} Pass;

typedef struct {
    Tensor *inputs;  /* ids [sequences, length] */
    Tensor *logits;  /* [sequences, length, vocabulary] */
    Tensor *targets; /* ids [sequences, length]; absent on a decoding tape, like ... */
    Tensor *losses;  /* ... [sequences, length, 1] */
} Transformer;

/* Records the model. Errors stay on the tape until it is planned. The logits can be read back
 * unless the pass is PASS_TRAIN. */
Transformer transformer_record(Tape *tape, const Settings *settings, int vocabulary_size, int sequences,
                               int length, Pass pass);

#endif
