/* The page of `scrawl inspect`, from plain data. Below, n is the number of tokens shown. */
#ifndef REPORT_INSPECT_PAGE_H
#define REPORT_INSPECT_PAGE_H

#include "base/buffer.h"

enum { GUESSES = 5, LABEL_SIZE = 64, NOTE_SIZE = 320 };

typedef struct {
    char label[LABEL_SIZE]; /* the token, spelled so that it can be seen: "a", "\n", "\xc3" */
    double probability;
} Guess;

typedef struct {
    char label[LABEL_SIZE];
    bool spelled, breaks_line; /* the label is a name or an escape; the token holds a line break */
    double surprise;           /* -ln p(this token | those before it); NaN for the first */
    Guess next[GUESSES];       /* the likeliest tokens to follow it, best first */
    double counted_surprise;   /* with counts: both of the above by counting alone */
    Guess counted[GUESSES];
} InspectedToken;

typedef struct {
    int layer, index;
    float *weights;   /* [n, n]: row i is how query i shares its attention among the keys */
    double entropy;   /* of a row, in nats; the mean over rows */
    double distance;  /* sum_j weights[i, j] (i - j); the mean over rows */
    double loss_rise; /* when this head is switched off; NaN if that is not measured */
} InspectedHead;

/* One head's arithmetic; its weights lie between `masked` and `output`. */
typedef struct {
    const InspectedHead *head;
    int size;                        /* d, the channels of a head */
    double scale;                    /* what multiplies the scores */
    bool biased;                     /* `masked` also holds a bias by distance */
    float *q, *k, *v, *output;       /* [n, d] */
    float *scores, *scaled, *masked; /* [n, n]; a hidden cell is -infinity */
} HeadSteps;

typedef struct {
    int count; /* n */
    InspectedToken *tokens;
    const char *unit;  /* what a reader calls one: "character" or "token" */
    size_t characters; /* in them */
    bool has_counts;
    int guess_count; /* GUESSES, or fewer in a tiny vocabulary */
    double loss;     /* the surprises over the characters that they are for; NaN if there are none */

    size_t left_out; /* characters at the prompt's start that are not shown */

    int head_count;       /* over all layers; 0 for a mixer other than softmax */
    InspectedHead *heads; /* layer by layer */
    HeadSteps steps;
    size_t ops_replayed; /* to find the loss rises */

    char notes[2][NOTE_SIZE]; /* on what is left out: of the prompt, and of the heads */
    int note_count;
} Inspection;

/* A table (report/table.h) with a row for each head. */
Buffer inspect_head_table(const Inspection *inspection);

void inspect_page_write(Buffer *page, const char *model_name, const Inspection *inspection);

/* In inspect_pointing.c. The script reads the user's text from the document alone, and writes it only as
 * text. It expects WEIGHTS[head][query][key], in units of 1 / WEIGHT_UNITS, for the keys up to the query. */
extern const char INSPECT_STYLE[], INSPECT_SCRIPT[];

#endif
