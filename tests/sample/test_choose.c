#include <math.h>

#include "base/sizes.h"
#include "sample/choose.h"
#include "support/expect.h"

static const double PROBABILITIES[4] = {0.1, 0.4, 0.2, 0.3};

static const struct {
    Choice choice;
    int32_t banned;
    double expected[4];
} CASES[] = {
    {{1, 0, 1}, -1, {0.1, 0.4, 0.2, 0.3}},
    {{1, 99, 1}, -1, {0.1, 0.4, 0.2, 0.3}},
    {{0.5, 0, 1}, -1, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}},
    {{0, 0, 1}, -1, {0, 1, 0, 0}},
    {{1e-320, 0, 1}, -1, {0, 1, 0, 0}},
    {{1e300, 2, 1}, -1, {0, 0.5, 0, 0.5}},
    {{1, 2, 1}, -1, {0, 4 / 7.0, 0, 3 / 7.0}},
    {{1, 0, 0.75}, -1, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0}},
    {{1, 0, 1e-9}, -1, {0, 1, 0, 0}},
    {{1, 3, 0.75}, -1, {0, 4 / 7.0, 0, 3 / 7.0}},
    {{1, 0, 1}, 1, {1 / 6.0, 0, 2 / 6.0, 3 / 6.0}},
    {{0, 0, 1}, 1, {0, 0, 0, 1}},
};

START_TEST(evenly_spaced_draws_give_the_exact_distribution) {
    float logits[4];
    Candidate scratch[4];
    double shares[4] = {0};
    for (int id = 0; id < 4; id++)
        logits[id] = (float)(log(PROBABILITIES[id]) + 800); /* exp(800) overflows */
    for (int i = 0; i < 10000; i++)
        shares[choose(&CASES[_i].choice, logits, 4, CASES[_i].banned, i / 1e4, scratch)] += 1e-4;
    for (int id = 0; id < 4; id++)
        ck_assert_double_eq_tol(shares[id], CASES[_i].expected[id], CASES[_i].expected[id] ? 2e-4 : 1e-9);
}
END_TEST

START_TEST(a_broken_model_gives_no_character) {
    Candidate scratch[2];
    ck_assert_int_eq(choose(&(Choice){1, 0, 1}, (float[]){0, NAN}, 2, -1, 0.5, scratch), -1);
    ck_assert_int_eq(choose(&(Choice){0, 0, 1}, (float[]){INFINITY, 0}, 2, -1, 0.5, scratch), -1);
}
END_TEST

Suite *sample_choose_suite(void) {
    Suite *suite = suite_create("sample_choose");
    TCase *tests = tcase_create("choose");
    tcase_add_loop_test(tests, evenly_spaced_draws_give_the_exact_distribution, 0, COUNT_OF(CASES));
    tcase_add_test(tests, a_broken_model_gives_no_character);
    suite_add_tcase(suite, tests);
    return suite;
}
