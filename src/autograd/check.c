/* The gradient checker. With a random weight r_i for each element of the loss, let f = sum_i r_i loss_i.
 * Backward from r gives every df/dx at once. Forward alone gives one at a time:
 *
 *   df/dx = (f(x + h) - f(x - h)) / 2h + O(h^2)
 *
 * A large h errs by the curvature, or steps over a kink, and a small one by rounding, which grows as 1 / h.
 * No one step suits every function, so several are tried, all held to the same tolerance. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "autograd/tape.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "scrawl/custom.h"

static const float STEPS[] = {0x1p-7F, 0x1p-10F, 0x1p-4F, 0x1p-13F};
static const double TOLERANCE = 1e-2, SHARE_OF_LARGEST = 1e-3;

typedef struct {
    Tape *tape;
    float *weights; /* r */
    float *raised;  /* the loss at x + h */
    size_t limit;
} Checker;

typedef struct {
    double slope;
    double rounding; /* what the loss's last bits could add to it at the first step */
} Difference;

static Difference differentiate(const Checker *checker, float *x, float step) {
    const Tensor *loss = checker->tape->loss;
    float original = *x, scale = fmaxf(1, fabsf(original));
    float high = original + step * scale, low = original - step * scale;
    *x = high;
    scrawl_forward(checker->tape);
    memcpy(checker->raised, loss->values, tensor_size(loss) * sizeof(float));
    *x = low;
    scrawl_forward(checker->tape);
    *x = original;
    double rise = 0, squares = 0;
    for (size_t i = 0; i < tensor_size(loss); i++) {
        double weighted = (double)checker->weights[i] * loss->values[i];
        double change = checker->weights[i] * ((double)checker->raised[i] - loss->values[i]);
        rise += change;
        squares += weighted * weighted;
    }
    return (Difference){rise / ((double)high - low), 2 * FLT_EPSILON * sqrt(squares) / (STEPS[0] * scale)};
}

/* `nearest` gets the difference that came closest. */
static bool agrees(const Checker *checker, float *x, double claimed, double allowance, double *nearest) {
    *nearest = NAN;
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        Difference found = differentiate(checker, x, STEPS[i]);
        double gap = fabs(found.slope - claimed);
        if (isfinite(gap) && gap <= TOLERANCE * fabs(claimed) + found.rounding + allowance)
            return true;
        if (isnan(*nearest) || gap < fabs(*nearest - claimed))
            *nearest = found.slope;
    }
    return false;
}

static Status report(const Tensor *tensor, size_t at, double found, Error *error) {
    char name[PARAMETER_NAME_SIZE + 2];
    int number = 0;
    for (const Tensor *other = tensor; other; other = other->older)
        number += other->kind == TENSOR_INPUT;
    if (tensor->name)
        snprintf(name, sizeof name, "'%s'", tensor->name);
    else
        snprintf(name, sizeof name, "input %d", number);
    size_t cols = tensor->shape.cols, rows = tensor->shape.rows;
    return FAIL(error, SCRAWL_WRONG_GRADIENT,
                "the gradient of %s at [%zu, %zu, %zu] is %.5g by the backward pass, but %.5g by finite "
                "differences; check the backward pass of each op between it and the loss",
                name, at / cols / rows, at / cols % rows, at % cols, tensor->gradient[at], found);
}

/* Takes one element from each of `count` equal stretches of the tensor. */
static Status check_tensor(const Checker *checker, const Tensor *tensor, Error *error) {
    size_t size = tensor_size(tensor), count = checker->limit ? MIN(checker->limit, size) : size;
    double largest = 0, found;
    for (size_t i = 0; i < size; i++)
        largest = isfinite(tensor->gradient[i]) ? fmax(largest, fabsf(tensor->gradient[i])) : largest;
    for (size_t i = 0; i < count; i++) {
        size_t first = i * (size / count) + MIN(i, size % count), length = size / count + (i < size % count);
        size_t at = first + random_bits(random_stream(0, "elements"), i) % length;
        if (!agrees(checker, &tensor->values[at], tensor->gradient[at], SHARE_OF_LARGEST * largest, &found))
            return report(tensor, at, found, error);
    }
    return SCRAWL_OK;
}

static Status check_all(const Checker *checker, float *gradients, Error *error) {
    Tape *tape = checker->tape;
    if (!isfinite(scrawl_forward(tape)))
        return FAIL(error, SCRAWL_DIVERGED,
                    "the loss is not finite, so it has no gradient; try other inputs");
    for (size_t i = 0; i < tensor_size(tape->loss); i++) {
        double draw = 2 * random_uniform(random_stream(0, "weights"), i) - 1; /* keep it from 0 and from 1 */
        tape->loss->gradient[i] = checker->weights[i] = (float)copysign(1.25 + fabs(draw), draw);
    }
    tape_propagate(tape, (GradientSink){.gradients = gradients});
    for (const Tensor *tensor = tape->newest; tensor; tensor = tensor->older)
        if (tensor->kind == TENSOR_INPUT || tensor_is_trained(tensor))
            TRY(check_tensor(checker, tensor, error));
    return SCRAWL_OK;
}

Status scrawl_check_gradients(Tape *tape, size_t limit, Error *error) {
    if (!tape || !tape->loss)
        return FAIL(error, SCRAWL_BAD_USAGE, "checking gradients needs a tape that is planned with a loss");
    if (tape->machine.precision != PRECISION_FP32)
        return FAIL(error, SCRAWL_BAD_USAGE, "%s is too coarse for finite differences; use `precision=fp32`",
                    precision_name(tape->machine.precision));
    Checker checker = {tape, floats_new(tensor_size(tape->loss)), floats_new(tensor_size(tape->loss)), limit};
    float *gradients = floats_new(MAX(1, tape->parameters->size));
    Status status = checker.weights && checker.raised && gradients
                        ? check_all(&checker, gradients, error)
                        : FAIL_NO_MEMORY(error, "the gradient check");
    scrawl_forward(tape); /* the last pass had one element out of place */
    free(checker.weights);
    free(checker.raised);
    free(gradients);
    return status;
}
