/* The loss of each line or document of a text, while the text is read. */
#ifndef STEP_EVALUATE_ITEMS_H
#define STEP_EVALUATE_ITEMS_H

#include "step/evaluate.h"
#include "text/source.h"

typedef struct {
    const Model *model;
    const Machine *machine;
    int context;
    /* Gets the items in order, each with its text. False ends the reading with SCRAWL_STOPPED. */
    bool (*receive)(const void *receiver, Evaluation result, const char *text, size_t size);
    const void *receiver;
} ItemScoring;

/* The items are those of text_each, and `total` is of them all. A text without any is refused. Where the text
 * breaks off with an error, the items before that are still handed over. */
Status evaluate_items(const ItemScoring *scoring, const TextSource *sources, int source_count,
                      const TextOptions *options, const Notes *notes, Evaluation *total, Error *error);

#endif
