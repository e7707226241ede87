/* What attention is, stated as properties of the fused op. Each runs on every machine. */
#include <check.h>
#include <math.h>
#include <stdlib.h>

#include "support/fused.h"

static const double ROUNDING = 1e-5;

enum { LENGTH = 100 }; /* more than a tile */

START_TEST(weights_are_non_negative_and_sum_to_one) {
    Machine machine = machine_at(_i);
    Attention attention =
        random_attention(2, LENGTH, LENGTH, 8, 8, (scrawl_attention_options){.heads = 2, .causal = true});
    Array weights = fused_attention_weights(&attention, &machine);
    for (size_t first = 0; first < array_size(weights); first += LENGTH) {
        double sum = 0, least = 0;
        for (size_t i = first; i < first + LENGTH; i++) {
            sum += weights.at[i];
            least = fmin(least, weights.at[i]);
        }
        ck_assert_msg(least == 0 && fabs(sum - 1) < ROUNDING, "least weight %g, sum %g", least, sum);
    }
}
END_TEST

START_TEST(an_output_lies_within_the_range_of_the_values) {
    Machine machine = machine_at(_i);
    Attention attention = random_attention(1, LENGTH, LENGTH, 8, 5, (scrawl_attention_options){.scale = 4});
    for (size_t i = 0; i < array_size(attention.v); i++)
        attention.v.at[i] += 10; /* so that zero is outside the range */
    Array y = fused_attention(&attention, &machine);
    for (int c = 0; c < y.cols; c++) {
        double low = INFINITY, high = -INFINITY;
        for (int key = 0; key < LENGTH; key++) {
            low = fmin(low, AT(attention.v, 0, key, c));
            high = fmax(high, AT(attention.v, 0, key, c));
        }
        for (int query = 0; query < LENGTH; query++)
            ck_assert(AT(y, 0, query, c) > low - ROUNDING && AT(y, 0, query, c) < high + ROUNDING);
    }
}
END_TEST

/* 29 and LENGTH have no common factor, so this is a permutation. */
static Array permuted(Array x) {
    Array y = array_like(x);
    for (int row = 0; row < x.rows; row++)
        for (int c = 0; c < x.cols; c++)
            AT(y, 0, row, c) = AT(x, 0, (29 * row + 3) % LENGTH, c);
    return y;
}

START_TEST(permuting_the_tokens_permutes_the_outputs) {
    Machine machine = machine_at(_i);
    Attention plain = random_attention(1, LENGTH, LENGTH, 8, 5, (scrawl_attention_options){.heads = 2});
    Attention mixed = {permuted(plain.q), permuted(plain.k), permuted(plain.v), .options = plain.options};
    assert_close(fused_attention(&mixed, &machine), permuted(fused_attention(&plain, &machine)), ROUNDING,
                 "outputs");
}
END_TEST

START_TEST(self_attention_is_cross_attention_given_one_sequence_twice) {
    Machine machine = machine_at(_i);
    Array sequence = array_normal(2, LENGTH, 8, 1, 0);
    Differentiated cross =
        fused_attention_gradients(&(Attention){.q = sequence, .k = sequence, .v = sequence}, &machine);

    Rig rig = rig_open(&machine);
    Tensor *x = rig_input(&rig, sequence);
    Tensor *self = scrawl_name(rig.tape, scrawl_attention(rig.tape, x, x, x, NULL), "self");
    Array upstream;
    rig_run(&rig, rig_probe(&rig, self, 0, &upstream));
    assert_close(values_of(self), cross.result, 0, "outputs");
    assert_close(gradient_of(x),
                 reference_add(cross.gradients.q, reference_add(cross.gradients.k, cross.gradients.v)),
                 ROUNDING, "gradient");
    rig_close(&rig);
}
END_TEST

static int by_value(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double median(Array x) {
    qsort(x.at, array_size(x), sizeof *x.at, by_value);
    return x.at[array_size(x) / 2];
}

static double mean_variance_of_logarithms(Array weights) {
    double total = 0;
    for (size_t first = 0; first < array_size(weights); first += weights.cols) {
        double sum = 0, squares = 0;
        for (size_t i = first; i < first + weights.cols; i++) {
            sum += log(weights.at[i]);
            squares += pow(log(weights.at[i]), 2);
        }
        total += (squares - sum * sum / weights.cols) / (weights.cols - 1);
    }
    return total / (weights.batch * weights.rows);
}

/* A row's scores are the logarithms of its weights, up to a constant. */
START_TEST(scaled_scores_have_variance_near_one) {
    Machine machine = machine_at(_i);
    for (int d_k = 4; d_k <= 1024; d_k *= 4) {
        Attention attention = random_attention(16, 32, 16, d_k, 1, (scrawl_attention_options){0});
        ck_assert_double_eq_tol(mean_variance_of_logarithms(fused_attention_weights(&attention, &machine)), 1,
                                0.15);
    }
}
END_TEST

static double median_of_row_maxima(Array x) {
    Array maxima = array_zeros(1, 1, x.rows);
    for (int row = 0; row < x.rows; row++)
        maxima.at[row] = array_largest(array_slice(x, row, 1, 0, x.cols));
    return median(maxima);
}

/* The gradient of a query is scale * (the gradient of its scores) k, so dividing by the scale leaves
 * what the softmax lets through. */
START_TEST(unscaled_scores_saturate_the_softmax_and_shrink_its_gradient) {
    Machine machine = machine_at(_i);
    Attention scaled = random_attention(1, LENGTH, 16, 1024, 8, (scrawl_attention_options){0});
    Attention unscaled = scaled;
    unscaled.options.scale = 1;
    ck_assert_double_lt(median_of_row_maxima(fused_attention_weights(&scaled, &machine)), 0.4);
    ck_assert_double_gt(median_of_row_maxima(fused_attention_weights(&unscaled, &machine)), 0.99);
    double through_scaled =
        median_of_row_maxima(fused_attention_gradients(&scaled, &machine).gradients.q) * sqrt(1024);
    double through_unscaled =
        median_of_row_maxima(fused_attention_gradients(&unscaled, &machine).gradients.q);
    ck_assert_double_lt(through_unscaled, through_scaled / 20);
}
END_TEST

/* A bias of one column adds its value to every score. */
START_TEST(adding_a_constant_to_a_row_of_scores_changes_nothing) {
    Machine machine = machine_at(_i);
    Attention attention =
        random_attention(2, LENGTH, LENGTH, 8, 8, (scrawl_attention_options){.causal = true});
    Differentiated plain = fused_attention_gradients(&attention, &machine);
    const struct { double constant, tolerance; } shifts[] = {{3, ROUNDING}, {1e4, 1e-3}, {-1e4, 1e-3}};
    attention.bias = array_zeros(1, 1, 1);
    for (int i = 0; i < COUNT(shifts); i++) {
        attention.bias.at[0] = shifts[i].constant;
        Differentiated shifted = fused_attention_gradients(&attention, &machine);
        assert_close(shifted.result, plain.result, shifts[i].tolerance, "outputs at %g", shifts[i].constant);
        assert_attention_gradients_close(&shifted.gradients, &plain.gradients, shifts[i].tolerance,
                                         "shifted");
    }
}
END_TEST

static Array first_rows(Array x, int rows) {
    return array_slice(x, 0, rows, 0, x.cols);
}

/* The padding holds large values. No loss reads its outputs, and the real rows' losses are the same. */
START_TEST(padding_changes_no_real_output_or_gradient) {
    enum { REAL = 41, PADDING = 2 * LENGTH - REAL };
    Machine machine = machine_at(_i);
    Array sequence = array_normal(1, REAL + PADDING, 8, 1, 0),
          targets = array_ids(1, REAL + PADDING, 0, 7, 0);
    for (int row = REAL; row < sequence.rows; row++) {
        targets.at[row] = -1;
        for (int c = 0; c < sequence.cols; c++)
            AT(sequence, 0, row, c) *= 100;
    }
    Array outputs[2], gradients[2], length = array_ids(1, 1, REAL, REAL, 0);
    for (int padded = 0; padded < 2; padded++) {
        Rig rig = rig_open(&machine);
        int rows = padded ? REAL + PADDING : REAL;
        Tensor *x = rig_input(&rig, first_rows(sequence, rows));
        scrawl_attention_options options = {.heads = 2, .key_lengths = padded ? rig_ids(&rig, length) : NULL};
        Tensor *y = scrawl_name(rig.tape, scrawl_attention(rig.tape, x, x, x, &options), "y");
        rig_run(&rig, scrawl_cross_entropy(rig.tape, y, rig_ids(&rig, first_rows(targets, rows))));
        outputs[padded] = values_of(y);
        gradients[padded] = gradient_of(x);
        rig_close(&rig);
    }
    assert_close(first_rows(outputs[1], REAL), outputs[0], ROUNDING, "outputs");
    assert_close(first_rows(gradients[1], REAL), gradients[0], ROUNDING, "gradients");
    ck_assert(array_largest(array_slice(gradients[1], REAL, PADDING, 0, 8)) == 0);
}
END_TEST

START_TEST(a_window_as_wide_as_the_context_equals_full_attention) {
    Machine machine = machine_at(_i);
    for (int causal = 0; causal < 2; causal++) {
        Attention attention =
            random_attention(2, LENGTH, LENGTH, 8, 8, (scrawl_attention_options){.causal = causal});
        Differentiated full = fused_attention_gradients(&attention, &machine);
        attention.options.window = LENGTH;
        Differentiated windowed = fused_attention_gradients(&attention, &machine);
        assert_close(windowed.result, full.result, 0, "outputs");
        assert_attention_gradients_close(&windowed.gradients, &full.gradients, 0, "window");
    }
}
END_TEST

START_TEST(fused_equals_products_and_softmax_on_the_tape) {
    Machine machine = machine_at(_i);
    for (int causal = 0; causal < 2; causal++) {
        Attention attention =
            random_attention(2, LENGTH, 90, 16, 5, (scrawl_attention_options){.causal = causal});
        Array mask = array_zeros(2, LENGTH, 90), upstream;
        for (size_t i = 0; causal && i < array_size(mask); i++)
            mask.at[i] = i % mask.cols > i / mask.cols % mask.rows ? -1e30 : 0;

        Rig rig = rig_open(&machine);
        Tensor *q = rig_input(&rig, attention.q), *k = rig_input(&rig, attention.k);
        Tensor *v = rig_input(&rig, attention.v);
        Tensor *scores = scrawl_matmul(rig.tape, q, k, true, 1 / sqrtf(16));
        Tensor *weights = scrawl_softmax(rig.tape, scrawl_add(rig.tape, scores, rig_input(&rig, mask)));
        Tensor *y = scrawl_name(rig.tape, scrawl_matmul(rig.tape, weights, v, false, 1), "y");
        rig_run(&rig, rig_probe(&rig, y, 0, &upstream));
        Attention composed = {.q = gradient_of(q), .k = gradient_of(k), .v = gradient_of(v)};

        Differentiated fused = fused_attention_gradients(&attention, &machine);
        assert_close(fused.result, values_of(y), ROUNDING, "outputs");
        assert_attention_gradients_close(&fused.gradients, &composed, ROUNDING, "fused");
        rig_close(&rig);
    }
}
END_TEST

Suite *ops_attention_suite(void) {
    const TTest *properties[] = {
        weights_are_non_negative_and_sum_to_one,
        an_output_lies_within_the_range_of_the_values,
        permuting_the_tokens_permutes_the_outputs,
        self_attention_is_cross_attention_given_one_sequence_twice,
        scaled_scores_have_variance_near_one,
        unscaled_scores_saturate_the_softmax_and_shrink_its_gradient,
        adding_a_constant_to_a_row_of_scores_changes_nothing,
        padding_changes_no_real_output_or_gradient,
        a_window_as_wide_as_the_context_equals_full_attention,
        fused_equals_products_and_softmax_on_the_tape,
    };
    Suite *suite = suite_create("ops_attention");
    TCase *tests = tcase_create("properties");
    for (int i = 0; i < COUNT(properties); i++)
        tcase_add_loop_test(tests, properties[i], 0, machine_count());
    suite_add_tcase(suite, tests);
    return suite;
}
