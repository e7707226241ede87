/* Muon's update in each precision, against a reference that rounds where the products do.
 *
 * Five Newton-Schulz steps multiply an error by up to 485, so on a random matrix bf16 agrees with no
 * reference to better than a tenth. Here the gradient's rows are those of a Hadamard matrix, each with a
 * length of its own. They stay orthogonal and every sum is exact, so both sides round alike. */
#include "optim/muon.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/expect.h"
#include "support/reference.h"
#include "support/tapes.h"

enum { SHORT = 24, LONG = 128, SIZE = SHORT * LONG };

static Array orthogonal_rows(void) {
    Array x = array_zeros(1, SHORT, LONG);
    for (int row = 0; row < SHORT; row++)
        for (int col = 0; col < LONG; col++)
            AT(x, 0, row, col) = pow(0.8, row) * (__builtin_parity(row & col) ? -1 : 1);
    return x;
}

static Array product_in(Precision precision, Array left, Array right) {
    if (precision == PRECISION_BF16)
        return reference_product(array_rounded_to_bf16(left), array_rounded_to_bf16(right));
    return reference_product(left, right);
}

static Array orthogonalised(Array x, Precision precision) {
    x = array_scaled(x, 1 / sqrt(array_dot(x, x)));
    for (int step = 0; step < 5; step++) {
        Array gram = product_in(precision, x, reference_transpose(x));
        Array factor = reference_add(array_scaled(gram, -4.7750),
                                     array_scaled(product_in(precision, gram, gram), 2.0315));
        for (int i = 0; i < factor.rows; i++)
            AT(factor, 0, i, i) += 3.4445;
        x = product_in(precision, factor, x);
    }
    return x;
}

START_TEST(the_first_update_is_the_orthogonalised_gradient) {
    Machine machine = machine_at(_i / 4);
    machine.precision = _i & 1 ? PRECISION_BF16 : PRECISION_FP32;
    Array given = orthogonal_rows(), expected = array_scaled(orthogonalised(given, machine.precision), -1);
    if (_i & 2) { /* a tall matrix moves further, by the root of rows / cols */
        given = reference_transpose(given);
        expected = array_scaled(reference_transpose(expected), sqrt((double)LONG / SHORT));
    }
    float weights[SIZE] = {0}, momentum[SIZE] = {0}, gradient[SIZE];
    array_to_floats(given, gradient);
    size_t floats = size_round_up(muon_scratch(given.rows, given.cols, machine.threads), CACHE_LINE_FLOATS);
    float *scratch = aligned_alloc(CACHE_LINE_FLOATS * sizeof(float), floats * sizeof(float));
    muon_update(&machine, (MuonMatrix){given.rows, given.cols, weights, momentum, gradient},
                (MuonStep){.gradient_scale = 1, .rate = 1, .decay = 1}, scratch);
    free(scratch);
    assert_close(array_of_floats(weights, 1, given.rows, given.cols), expected, 1e-4, "%s",
                 machine_label(&machine));
}
END_TEST

Suite *optim_muon_suite(void) {
    Suite *suite = suite_create("optim_muon");
    TCase *tests = tcase_create("muon");
    tcase_add_loop_test(tests, the_first_update_is_the_orthogonalised_gradient, 0, 4 * machine_count());
    suite_add_tcase(suite, tests);
    return suite;
}
