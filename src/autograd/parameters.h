/* Named weights in one flat array, so that optimizers, files and sums over machines see a vector.
 * Gradients and optimizer state are arrays of the same layout. */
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

/* The entry of this name, or NULL. */
Parameter *parameters_find(const Parameters *parameters, const char *name);

/* Finds or adds an entry, and gives its index. Takes no memory for the values. */
Status parameters_declare(Parameters *parameters, const char *name, int rows, int cols, scrawl_init init,
                          int *index, Error *error);

/* Gives the entries declared since the last call their memory and initial values. */
Status parameters_allocate(Parameters *parameters, bool with_gradients, Error *error);

/* The same, but leaves them zero: for weights that are about to be loaded. */
Status parameters_reserve(Parameters *parameters, bool with_gradients, Error *error);

/* The number of weights, without the gaps. */
size_t parameters_total(const Parameters *parameters);

#endif
