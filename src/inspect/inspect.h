/* What a model does with one prompt: its predictions, and for softmax attention each head's part. */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "base/arena.h"
#include "model/model.h"
#include "report/inspect_page.h"

enum { ANY_PLACE = -1 };

typedef struct {
    const Model *model;
    const Machine *machine;
    const char *prompt;
    int context; /* of a longer prompt, the last `context` characters are inspected */
    /* The head whose steps are shown. ANY_PLACE leaves the choice to the loss: the head missed most. */
    int layer, head;
} InspectRequest;

/* The inspection's memory comes from `arena`, which the caller frees whatever the status. */
Status inspect_prompt(const InspectRequest *request, Arena *arena, Inspection *inspection, Error *error);

#endif
