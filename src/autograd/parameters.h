/* Named weights in one flat array, so that optimizers, files and sums over machines see a vector.
 * Gradients and optimizer state are arrays of the same layout. A frozen weight is no part of that vector: it
 * has memory of its own, and so costs nothing in the other arrays. */
#ifndef AUTOGRAD_PARAMETERS_H
#define AUTOGRAD_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "scrawl/tape.h"

enum { PARAMETER_NAME_SIZE = 96 };

typedef struct {
    char name[PARAMETER_NAME_SIZE];
    int rows, cols;
    scrawl_init init;
    size_t offset;   /* in floats; a multiple of a cache line, with zeros in the gaps */
    float *own;      /* in place of an offset: the values of a frozen weight */
    bool multiplied; /* the weight of a linear op, and so worth packing */
} Parameter;

typedef struct scrawl_parameters {
    Parameter *entries; /* in order of first use */
    int count;
    uint64_t seed;
    size_t size;      /* floats in a flat array, gaps included */
    size_t allocated; /* floats that `values` holds so far */
    float *values;
    float *gradients; /* NULL until a tape with a loss is planned */
} Parameters;

static inline size_t parameter_size(const Parameter *parameter) {
    return (size_t)parameter->rows * (size_t)parameter->cols;
}

static inline bool parameter_is_frozen(const Parameter *parameter) {
    return parameter->init.role == SCRAWL_FROZEN;
}

/* NULL until it has memory. */
static inline float *parameter_values(const Parameters *parameters, const Parameter *parameter) {
    if (parameter_is_frozen(parameter))
        return parameter->own;
    return parameter->offset < parameters->allocated ? parameters->values + parameter->offset : NULL;
}

/* The entry of this name, or NULL. */
Parameter *parameters_find(const Parameters *parameters, const char *name);

/* Finds or adds an entry, and gives its index. Takes no memory for the values. */
Status parameters_declare(Parameters *parameters, const char *name, int rows, int cols, scrawl_init init,
                          int *index, Error *error);

/* Freezes the weight `name`, or all that are called `name`.something, before any has memory. Returns whether
 * there was one. */
bool parameters_freeze(Parameters *parameters, const char *name);

/* Gives the entries declared since the last call their memory and initial values. */
Status parameters_allocate(Parameters *parameters, bool with_gradients, Error *error);

/* The same, but leaves them zero: for weights that are about to be loaded. */
Status parameters_reserve(Parameters *parameters, Error *error);

/* The number of weights, without the gaps. */
size_t parameters_total(const Parameters *parameters);

#endif
