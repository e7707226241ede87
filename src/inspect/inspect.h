/* What a model does with one prompt: its predictions, and for softmax attention each head's part. */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "base/arena.h"
#include "model/model.h"
#include "report/inspect_page.h"

enum { ANY_PLACE = -1 };

/* scrawl/inspect.h gives the meaning of each part. */
typedef struct {
    const Model *model;
    const char *prompt;
    int layer, head;
    const char *page, *subject; /* or NULL */
    Notes notes;
    Settings settings;   /* only those that are given count */
    double replay_flops; /* about the most operations to spend on loss rises; 0 is some seconds' worth */
} InspectRequest;

/* The inspection's memory comes from `arena`, which the caller frees whatever the status. */
Status inspect_prompt(const InspectRequest *request, Arena *arena, Inspection *inspection, Error *error);

/* Inspects, writes the page if there is to be one, and appends two texts that are safe to show. */
Status inspect_and_report(const InspectRequest *request, Buffer *json, Buffer *summary, Error *error);

#endif
