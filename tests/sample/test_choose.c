#include <math.h>

#include "base/random.h"
#include "base/sizes.h"
#include "sample/choose.h"
#include "support/expect.h"

static const double PROBABILITIES[4] = {0.1, 0.4, 0.2, 0.3};

static const struct {
    Choice choice;
    int32_t banned;
    double expected[4];
} CASES[] = {
    {{1, 0, 1, 0, 1}, -1, {0.1, 0.4, 0.2, 0.3}},
    {{1, 99, 1, 0, 1}, -1, {0.1, 0.4, 0.2, 0.3}},
    {{0.5, 0, 1, 0, 1}, -1, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}},
    {{0, 0, 1, 0, 1}, -1, {0, 1, 0, 0}},
    {{1e-320, 0, 1, 0, 1}, -1, {0, 1, 0, 0}},
    {{1e300, 2, 1, 0, 1}, -1, {0, 0.5, 0, 0.5}},
    {{1, 2, 1, 0, 1}, -1, {0, 4 / 7.0, 0, 3 / 7.0}},
    {{1, 0, 0.75, 0, 1}, -1, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0}},
    {{1, 0, 1e-9, 0, 1}, -1, {0, 1, 0, 0}},
    {{1, 3, 0.75, 0, 1}, -1, {0, 4 / 7.0, 0, 3 / 7.0}},
    {{1, 0, 1, 0, 1}, 1, {1 / 6.0, 0, 2 / 6.0, 3 / 6.0}},
    {{0, 0, 1, 0, 1}, 1, {0, 0, 0, 1}},
    {{1, 0, 1, 0.3, 1}, -1, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0}},
    {{1, 0, 1, 1, 1}, -1, {0, 1, 0, 0}},
    {{0.5, 0, 1, 0.3, 1}, -1, {0, 16 / 29.0, 4 / 29.0, 9 / 29.0}}, /* the cut comes before the temperature, */
    {{1, 0, 0.5, 0.6, 1}, -1, {0, 4 / 7.0, 0, 3 / 7.0}},           /* and after top-p */
};

static void assert_shares(const Choice *choice, const Prediction *prediction, const double expected[4]) {
    Candidate scratch[4];
    double shares[4] = {0};
    for (int i = 0; i < 10000; i++)
        shares[choose(choice, prediction, i / 1e4, scratch)] += 1e-4;
    for (int id = 0; id < 4; id++)
        ck_assert_double_eq_tol(shares[id], expected[id], expected[id] ? 2e-4 : 1e-9);
}

START_TEST(evenly_spaced_draws_give_the_exact_distribution) {
    float logits[4];
    for (int id = 0; id < 4; id++)
        logits[id] = (float)(log(PROBABILITIES[id]) + 800); /* exp(800) overflows */
    assert_shares(&CASES[_i].choice, &(Prediction){.logits = logits, .size = 4, .banned = CASES[_i].banned},
                  CASES[_i].expected);
}
END_TEST

START_TEST(a_recent_token_is_penalised_once_whatever_its_sign) {
    Prediction prediction = {(float[]){5, 2, -1, 0.5F}, 4, 0, (int32_t[]){1, 2, 1, 0}, 4};
    double total = exp(1) + exp(-2) + exp(0.5);
    assert_shares(&(Choice){1, 0, 1, 0, 2}, &prediction,
                  (double[]){0, exp(1) / total, exp(-2) / total, exp(0.5) / total});
    assert_shares(&(Choice){0, 0, 1, 0, 5}, &prediction, (double[]){0, 0, 0, 1});
    assert_shares(&(Choice){1, 0, 1, 0, 1e-320}, &(Prediction){prediction.logits, 4, -1, (int32_t[]){1}, 1},
                  (double[]){0, 1, 0, 0});
}
END_TEST

/* At such a temperature the kept tokens are equally likely, so the draws walk through them in their order. */
START_TEST(top_k_ranks_any_vocabulary_with_ties_to_the_lower_id) {
    enum { MOST = 70 };
    float logits[MOST];
    Candidate scratch[MOST];
    for (int size = 2; size <= MOST; size++) {
        for (int id = 0; id < size; id++)
            logits[id] = (float)(random_bits((uint64_t)size, (uint64_t)id) % 20);
        for (int place = 0; place < size - 1; place++) {
            int32_t id = choose(&(Choice){1e300, size - 1, 1, 0, 1},
                                &(Prediction){.logits = logits, .size = size, .banned = -1},
                                (place + 0.5) / (size - 1), scratch);
            int ahead = 0;
            for (int other = 0; other < size; other++)
                ahead += logits[other] > logits[id] || (logits[other] == logits[id] && other < id);
            ck_assert_int_eq(ahead, place);
        }
    }
}
END_TEST

START_TEST(a_broken_model_gives_no_token) {
    Candidate scratch[2];
    Prediction broken = {.logits = (float[]){0, NAN}, .size = 2, .banned = -1};
    ck_assert_int_eq(choose(&(Choice){1, 0, 1, 0, 1}, &broken, 0.5, scratch), -1);
    broken.logits = (float[]){INFINITY, 0};
    ck_assert_int_eq(choose(&(Choice){0, 0, 1, 0, 1}, &broken, 0.5, scratch), -1);
}
END_TEST

Suite *sample_choose_suite(void) {
    Suite *suite = suite_create("sample_choose");
    TCase *tests = tcase_create("choose");
    tcase_add_loop_test(tests, evenly_spaced_draws_give_the_exact_distribution, 0, COUNT_OF(CASES));
    tcase_add_test(tests, a_recent_token_is_penalised_once_whatever_its_sign);
    tcase_add_test(tests, top_k_ranks_any_vocabulary_with_ties_to_the_lower_id);
    tcase_add_test(tests, a_broken_model_gives_no_token);
    suite_add_tcase(suite, tests);
    return suite;
}
