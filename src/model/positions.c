#include "model/positions.h"

#include <math.h>

#include "ops/rope.h"
#include "scrawl/ops.h"

/* sin^2 + cos^2 = 1, so the plain table has RMS 1 / sqrt(2). */
void positions_sinusoids(float *table, int positions, int width, double rms) {
    for (int position = 0; position < positions; position++)
        for (int i = 0; i < width; i++) {
            double angle = position_angle(position, i / 2, width);
            *table++ = (float)(M_SQRT2 * rms * (i % 2 ? cos(angle) : sin(angle)));
        }
}

/* The geometric series of Press et al. (2022), from 2^(-8 / heads) down to 2^-8. */
double positions_alibi_slope(int head, int heads) {
    return exp2(-8.0 * (head + 1) / heads);
}

static void fill_sinusoids(float *table, Shape shape, double rms) {
    positions_sinusoids(table, shape.rows, shape.cols, rms);
}

static void fill_alibi(float *bias, Shape shape, double origin) {
    for (int head = 0; head < shape.rows; head++)
        for (int column = 0; column < shape.cols; column++)
            *bias++ = (float)(-positions_alibi_slope(head, shape.rows) * fabs(column - origin));
}

/* Both tables start at one size, set against the token table's. Plain sinusoids would be 35 times
 * as large as embeddings drawn at 0.02, and drown them. */
Tensor *positions_add(Tape *tape, const Settings *settings, Tensor *x) {
    if (!x || (settings->pos != POS_LEARNED && settings->pos != POS_SINUSOIDAL))
        return x;
    double rms = settings->pos_scale * settings->embedding_scale;
    Tensor *table =
        settings->pos == POS_LEARNED
            ? scrawl_parameter(tape, "positions", settings->context, settings->width,
                               (scrawl_init){SCRAWL_TABLE, 0, (float)rms})
            : tape_constant(tape, (Shape){1, tape_positions(tape, x), settings->width}, fill_sinusoids, rms);
    return scrawl_add_positions(tape, x, table);
}

Tensor *positions_bias(Tape *tape, const Settings *settings, const Tensor *x, bool causal, const char *name) {
    if (!x || (settings->pos != POS_ALIBI && settings->pos != POS_RELATIVE))
        return NULL;
    int positions = settings->pos == POS_ALIBI ? tape_positions(tape, x) : settings->context;
    int ahead = causal ? 0 : positions - 1;
    if (settings->pos == POS_ALIBI)
        return tape_constant(tape, (Shape){1, settings->heads, ahead + positions}, fill_alibi, ahead);
    return scrawl_parameter(tape, name, settings->heads, ahead + positions, (scrawl_init){SCRAWL_GAIN, 0, 0});
}
