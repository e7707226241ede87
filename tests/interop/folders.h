/* The tiny models in tests/interop/stored, which scripts/tiny_models.py had transformers write. */
#ifndef TESTS_INTEROP_FOLDERS_H
#define TESTS_INTEROP_FOLDERS_H

#include "model/model.h"

enum { TINY_COUNT = 5, TINY_LENGTH = 6, TINY_MOST_TOKENS = 280 };

extern const char *const TINY_NAMES[TINY_COUNT];

const char *tiny_folder(const char *name);

/* A copy called `copy` in the test's folder. */
const char *tiny_copy(const char *name, const char *copy);

/* Replaces the first `before` in a file of the test's folder. */
void replace_in(const char *name, const char *before, const char *after);

Model *must_open(const char *path);

/* The message with which opening fails as bad input. */
const char *open_refusal(const char *path);

/* The model at `path` under `changes`, "name=value ...", with all that it trains moved as if by training. */
Model *tuned_model(const char *path, const char *changes);

typedef struct {
    float values[TINY_LENGTH * TINY_MOST_TOKENS];
} Logits;

/* For the ids that the script gave transformers; and those that a file holds. Zeros fill the rest. */
Logits logits_of(const Model *model);
Logits logits_in(const char *path);

/* The largest difference. */
double logits_gap(Logits a, Logits b);

#endif
