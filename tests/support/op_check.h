/* Checks an op against its reference: the values, and each element of each gradient, with its sign,
 * against finite differences of the reference. */
#ifndef SUPPORT_OP_CHECK_H
#define SUPPORT_OP_CHECK_H

#include "support/reference.h"
#include "support/tapes.h"

enum { MAX_OPERANDS = 6 };

typedef struct {
    int batch, rows, cols; /* floats of batch 1 are tried as a parameter and as an input */
    int ids;               /* if not 0, the operand holds ids from -1 to this number */
    double deviation;      /* of the floats; 0 means 1 */
} Operand;

#define SHAPE(b, n, c)                                                                                       \
    { .batch = (b), .rows = (n), .cols = (c) }
#define SPREAD(b, n, c, by)                                                                                  \
    { .batch = (b), .rows = (n), .cols = (c), .deviation = (by) }
#define IDS(b, n, highest)                                                                                   \
    { .batch = (b), .rows = (n), .ids = (highest) }

typedef struct {
    const char *name;
    Tensor *(*record)(Tape *tape, Tensor **x);
    Array (*reference)(const Array *x);
    Operand operands[MAX_OPERANDS];
} OpCase;

/* Defines the two functions of an op from two expressions in `tape` and the operands x[0], x[1], ...
 * OP(name) then starts a row of a table of cases. */
#define DEFINE_OP(name, on_tape, in_doubles)                                                                 \
    static Tensor *record_##name(Tape *tape, Tensor **x) {                                                   \
        return on_tape;                                                                                      \
    }                                                                                                        \
    static Array compute_##name(const Array *x) {                                                            \
        return in_doubles;                                                                                   \
    }
#define OP(name) #name, record_##name, compute_##name

/* Runs the case on every machine, in each of the ways that a tape can treat an op. */
void check_op(const OpCase *op);

#endif
