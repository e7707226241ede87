/* A language model is a function that records it on a tape. Training, scoring, decoding and inspection each
 * call it for a tape of their own, and know nothing else of it. The transformer is one such function. */
#ifndef MODEL_RECORDER_H
#define MODEL_RECORDER_H

#include "autograd/tape.h"
#include "model/model.h"

typedef enum {
    PASS_PREDICT,
    PASS_SCORE,  /* the same, for the losses alone */
    PASS_TRAIN,  /* with dropout */
    PASS_INSPECT /* names blocks.N.mixer.q, .k and .v as the mixer takes them, and its result .mixed */
} Pass;

typedef struct Recorder {
    const char *name; /* stored with the weights, which mean nothing to another recorder */
    /* From ids [sequences, length] to logits [sequences, length, vocabulary], where no row may depend on a
     * later one. It asks for the same parameters on every tape, and leaves errors on the tape. */
    Tensor *(*record)(Tape *tape, const Model *model, Tensor *ids, Pass pass);
} Recorder;

extern const Recorder TRANSFORMER;

static inline const Recorder *recorder_of(const Settings *settings) {
    return settings->recorder ? settings->recorder : &TRANSFORMER;
}

typedef struct {
    Tensor *inputs; /* ids [sequences, length] */
    /* [sequences, length, vocabulary], or NULL for PASS_SCORE and PASS_TRAIN. A decoding tape may have just
     * the last row of each sequence. */
    Tensor *logits;
    /* A decoding tape has neither of these. */
    Tensor *targets; /* ids [sequences, length], negative where there is none */
    Tensor *losses;  /* [sequences, length, 1] */
} Recording;

/* Records the model and its loss. Errors stay on the tape until it is planned. */
Recording model_record(Tape *tape, const Model *model, int sequences, int length, Pass pass);

#endif
