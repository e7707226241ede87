#include "model/recorder.h"

#include "scrawl/ops.h"

Recording model_record(Tape *tape, const Model *model, int sequences, int length, Pass pass) {
    Recording made = {.inputs = scrawl_ids(tape, sequences, length)};
    if (!made.inputs)
        return made;
    made.logits = recorder_of(&model->settings)->record(tape, model, made.inputs, pass);
    if (!same_shape(scrawl_tensor_shape(made.logits), (Shape){sequences, length, model->tokenizer.size}))
        tape_fail(tape, SCRAWL_BAD_USAGE, "a recorder must return logits [%d, %d, %d]", sequences, length,
                  model->tokenizer.size);
    if (pass != PASS_TRAIN)
        scrawl_name(tape, made.logits, "logits");
    if (!tape->cache) {
        made.targets = scrawl_ids(tape, sequences, length);
        made.losses = scrawl_cross_entropy(tape, made.logits, made.targets);
    }
    return made;
}
