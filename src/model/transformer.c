#include "model/transformer.h"

#include <stdio.h>

#include "model/block.h"
#include "model/positions.h"

Transformer transformer_record(Tape *tape, const Settings *settings, int vocabulary_size, int sequences,
                               int length, Pass pass) {
    Transformer model = {.inputs = scrawl_ids(tape, sequences, length)};
    if (!model.inputs)
        return model;
    float dropout = pass == PASS_TRAIN && settings->dropout > 0 ? (float)settings->dropout : 0;
    Tensor *tokens = scrawl_parameter(tape, "tokens", vocabulary_size, settings->width,
                                      (scrawl_init){SCRAWL_TABLE, 0, (float)settings->embedding_scale});

    Tensor *x = positions_add(tape, settings, scrawl_embedding(tape, tokens, model.inputs));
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
    model.logits = scrawl_linear(tape, x, head, NULL);

    if (pass != PASS_TRAIN)
        scrawl_name(tape, model.logits, "logits");
    if (!tape->cache) {
        model.targets = scrawl_ids(tape, sequences, length);
        model.losses = scrawl_cross_entropy(tape, model.logits, model.targets);
    }
    return model;
}
