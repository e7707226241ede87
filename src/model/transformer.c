/* The causal transformer, written once as calls of ops. */
#include <stdio.h>

#include "model/block.h"
#include "model/positions.h"
#include "model/recorder.h"

static Tensor *record(Tape *tape, const Model *model, Tensor *ids, Pass pass) {
    const Settings *settings = &model->settings;
    int vocabulary_size = model->tokenizer.size;
    float dropout = pass == PASS_TRAIN && settings->dropout > 0 ? (float)settings->dropout : 0;
    Tensor *tokens = scrawl_parameter(tape, "tokens", vocabulary_size, settings->width,
                                      (scrawl_init){SCRAWL_TABLE, 0, (float)settings->embedding_scale});

    Tensor *x = positions_add(tape, settings, scrawl_embedding(tape, tokens, ids));
    x = scrawl_dropout(tape, x, dropout);
    for (int layer = 0; layer < settings->layers; layer++) {
        char name[32];
        snprintf(name, sizeof name, "blocks.%d", layer);
        Block block = {.tape = tape,
                       .settings = settings,
                       .name = name,
                       .dropout = dropout,
                       .inspect = pass == PASS_INSPECT};
        x = block_record(&block, x);
    }
    x = block_norm(tape, settings, x, "norm");
    Tensor *head = settings->tied_head
                       ? tokens
                       : scrawl_parameter(tape, "head", vocabulary_size, settings->width,
                                          (scrawl_init){SCRAWL_TABLE, 0, (float)settings->weight_scale});
    return scrawl_linear(tape, x, head, NULL);
}

const Recorder TRANSFORMER = {"transformer", record};
