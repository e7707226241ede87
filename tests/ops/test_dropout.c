/* Dropout on activations and on attention weights. Each test recovers the mask from the op's result. */
#include <check.h>
#include <math.h>

#include "support/fused.h"

enum { BATCH = 4, ROWS = 131, COLS = 134 };
static const float RATE = 0.3F;

typedef enum { ACTIVATIONS, ATTENTION_WEIGHTS } Kind;

typedef struct {
    Kind kind;
    int batch, step, earlier_sites;
    uint64_t seed;
    float rate;
} Draw;

static Array filled(int batch, int rows, int cols, double value) {
    return reference_add(array_zeros(batch, rows, cols), (Array){1, 1, 1, &value});
}

/* Dropout of ones: either given, or as two heads' equal weights times unit vectors of the right length. */
static Tensor *record_factors(Rig *rig, Draw draw) {
    if (draw.kind == ACTIVATIONS)
        return scrawl_dropout(rig->tape, rig_input(rig, filled(draw.batch, ROWS, COLS, 1)), draw.rate);
    int keys = COLS / 2;
    Array v = array_scaled(unit_vectors(draw.batch, keys, 2), keys);
    return scrawl_attention(rig->tape, rig_input(rig, array_zeros(draw.batch, ROWS, 2)),
                            rig_input(rig, array_zeros(draw.batch, keys, 2)), rig_input(rig, v),
                            &(scrawl_attention_options){.heads = 2, .dropout = draw.rate});
}

/* 1 where an element is kept. */
static Array mask_of(Draw draw, Machine machine) {
    Rig rig = rig_open(&machine);
    rig.parameters->seed = draw.seed;
    for (int i = 0; i < draw.earlier_sites; i++)
        record_factors(&rig, draw);
    Tensor *factors = record_factors(&rig, draw);
    scrawl_tape_set_step(rig.tape, draw.step);
    rig_run(&rig, NULL);
    Array actual = values_of(factors), mask = array_like(actual);
    for (size_t i = 0; i < array_size(mask); i++)
        mask.at[i] = actual.at[i] != 0;
    assert_close(actual, array_scaled(mask, 1 / (1 - (double)draw.rate)), 1e-5, "kept elements");
    rig_close(&rig);
    return mask;
}

/* The share of places where both masks keep is `expected`, within five standard deviations. Pairs that
 * overlap raise the variance. */
static void assert_both_keep(Array x, Array y, double expected) {
    double count = (double)array_size(x);
    ck_assert_double_eq_tol(array_dot(x, y) / count, expected,
                            5 * sqrt(2 * expected * (1 - expected) / count));
}

START_TEST(the_share_dropped_is_the_rate) {
    const float rates[] = {0.002F, 0.1F, 0.5F, 0.99F};
    for (int i = 0; i < COUNT(rates); i++) {
        Array mask = mask_of((Draw){.kind = _i, .batch = BATCH, .rate = rates[i]}, machine_with(1));
        assert_both_keep(mask, mask, 1 - rates[i]);
    }
}
END_TEST

START_TEST(the_mask_is_the_same_on_every_machine_and_in_any_batch) {
    Draw draw = {.kind = _i, .batch = BATCH, .rate = RATE};
    Array mask = mask_of(draw, machine_at(0));
    for (int index = 0; index < machine_count(); index++) {
        mask.batch = draw.batch = BATCH - index % 3;
        assert_close(mask_of(draw, machine_at(index)), mask, 0, "mask on machine %d", index);
    }
}
END_TEST

START_TEST(seeds_steps_and_sites_have_independent_masks) {
    Draw base = {.kind = _i, .batch = BATCH, .rate = RATE}, others[] = {base, base, base};
    others[0].seed = 1;
    others[1].step = 1;
    others[2].earlier_sites = 1;
    Array mask = mask_of(base, machine_with(1));
    for (int i = 0; i < COUNT(others); i++)
        assert_both_keep(mask, mask_of(others[i], machine_with(1)), pow(1 - RATE, 2));
}
END_TEST

START_TEST(neighbours_heads_rows_and_sequences_are_independent) {
    Array mask = mask_of((Draw){.kind = _i, .batch = BATCH, .rate = RATE}, machine_with(1));
    const int lags[] = {1, 2, 8, 16, 64, COLS / 2, COLS - 1, COLS, COLS + 1, 64 * COLS, ROWS * COLS};
    for (int i = 0; i < COUNT(lags); i++) {
        int count = (int)array_size(mask) - lags[i];
        assert_both_keep((Array){1, 1, count, mask.at}, (Array){1, 1, count, mask.at + lags[i]},
                         pow(1 - RATE, 2));
    }
}
END_TEST

/* x + dropout(x), so that the gradient is added to one that is there. */
START_TEST(the_gradient_passes_through_the_same_mask) {
    Machine machine = machine_at(_i / 2);
    int residual = _i % 2;
    Rig rig = rig_open(&machine);
    Array values = array_normal(BATCH, ROWS, COLS, 1, 0), upstream;
    Tensor *x = rig_input(&rig, values);
    Tensor *y = scrawl_name(rig.tape, scrawl_dropout(rig.tape, x, RATE), "y");
    rig_run(&rig, rig_probe(&rig, residual ? scrawl_add(rig.tape, x, y) : y, 0, &upstream));
    Array result = values_of(y);
    for (size_t i = 0; i < array_size(values); i++) {
        double factor = result.at[i] != 0 ? 1 / (1 - (double)RATE) : 0;
        values.at[i] *= factor;
        upstream.at[i] *= factor + residual;
    }
    assert_close(result, values, 1e-6, "values");
    assert_close(gradient_of(x), upstream, 1e-5, "gradient");
    ck_assert(array_largest(result) > 0);
    rig_close(&rig);
}
END_TEST

START_TEST(rate_zero_is_the_tensor_itself) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    Tensor *x = scrawl_input(rig.tape, 1, 2, 3);
    ck_assert_ptr_eq(scrawl_dropout(rig.tape, x, 0), x);
    rig_close(&rig);
}
END_TEST

Suite *ops_dropout_suite(void) {
    Suite *suite = suite_create("ops_dropout");
    TCase *tests = tcase_create("dropout");
    tcase_add_loop_test(tests, the_share_dropped_is_the_rate, 0, 2);
    tcase_add_loop_test(tests, the_mask_is_the_same_on_every_machine_and_in_any_batch, 0, 2);
    tcase_add_loop_test(tests, seeds_steps_and_sites_have_independent_masks, 0, 2);
    tcase_add_loop_test(tests, neighbours_heads_rows_and_sequences_are_independent, 0, 2);
    tcase_add_loop_test(tests, the_gradient_passes_through_the_same_mask, 0, 2 * machine_count());
    tcase_add_test(tests, rate_zero_is_the_tensor_itself);
    suite_add_tcase(suite, tests);
    return suite;
}
