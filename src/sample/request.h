/* What is asked of a sampler, and how settings turn into that. */
#ifndef SAMPLE_REQUEST_H
#define SAMPLE_REQUEST_H

#include "model/model.h"
#include "sample/choose.h"
#include "sample/sieve.h"

/* What has been said so far, to a model that chat_check accepts. */
typedef struct {
    Chat chat;
    const Turn *turns;
    size_t count;
} Conversation;

/* The numbers must be in the ranges of their settings. */
typedef struct {
    const char *prompt; /* UTF-8. NULL or "" starts a document or a paragraph. */
    bool echo;          /* a sample begins with the prompt */
    int64_t length;     /* new characters in a sample, at most */
    bool whole;         /* a sample that reaches `length` is cut back to the end of a sentence or line */
    int count;          /* samples */
    const char *stop;   /* NULL, "", or a text that ends a sample once it is written; it is included */
    uint64_t seed;      /* the draws of try i follow from the seed and i alone */
    Choice choice;
    bool leaves_loops; /* `min_p` is lifted while the text repeats itself */
    int repeat_window; /* tokens that are recent for the choice; those of the prompt count */
    Sieve sieve;
    const Conversation *conversation; /* NULL; or, in place of a prompt, what a sample replies to */
    Tokens opening;                   /* none; or, in place of either, the very ids that a sample follows */
    const Notes *notes;
} SampleRequest;

/* What the settings of sampling and the seed ask of this model. The caller adds the stop text, and what is
 * excluded. */
SampleRequest sample_request(const Model *model, const Settings *settings, const Conversation *conversation);

/* What `scrawl sample` asks of this model when it is given no flag: one whole sample, with seed 1. */
SampleRequest sample_request_default(const Model *model);

/* Whether samples are lines, documents or replies, which the model ends by itself. */
static inline bool sample_is_item(const Model *model, const SampleRequest *request) {
    return request->conversation || settings_has_documents(&model->settings);
}

#endif
