#include <check.h>

#include "base/sizes.h"
#include "tokens/batches.h"

enum { LENGTH = 8, SEQUENCES = 6 };

/* Each id is its own position. */
static Tokens counting(size_t count) {
    static uint16_t ids[5000];
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint16_t)i;
    return (Tokens){.ids = ids, .count = count, .id_bytes = 2};
}

START_TEST(any_slice_equals_its_part_of_the_batch) {
    Tokens tokens = counting(1000);
    Batches batches = {&tokens, LENGTH, SEQUENCES, .seed = 1, .shuffled = _i};
    int32_t inputs[SEQUENCES][LENGTH], targets[SEQUENCES][LENGTH], part[2][LENGTH], unused[2][LENGTH];
    batches_fill(&batches, 7, 0, SEQUENCES, (int32_t *)inputs, (int32_t *)targets);
    for (int row = 0; row < SEQUENCES; row++)
        for (int i = 0; i < LENGTH; i++)
            ck_assert(inputs[row][i] == inputs[row][0] + i && targets[row][i] == inputs[row][i] + 1);
    batches_fill(&batches, 7, 3, 2, (int32_t *)part, (int32_t *)unused);
    ck_assert_mem_eq(part, inputs + 3, sizeof part);
    batches_fill(&batches, 8, 3, 2, (int32_t *)part, (int32_t *)unused);
    ck_assert_mem_ne(part, inputs + 3, sizeof part);
    batches.seed = 2;
    batches_fill(&batches, 7, 3, 2, (int32_t *)part, (int32_t *)unused);
    ck_assert_mem_ne(part, inputs + 3, sizeof part);
}
END_TEST

START_TEST(every_start_is_reached_and_none_beyond) {
    for (size_t starts = 1; starts < (size_t)4 * LENGTH; starts++) {
        Tokens tokens = counting(LENGTH + starts);
        Batches batches = {&tokens, LENGTH, 1, .shuffled = _i};
        uint64_t reached = 0;
        for (int step = 0; step < 2000; step++)
            reached |= UINT64_C(1) << batches_start(&batches, step, 0);
        ck_assert_uint_eq(reached, (UINT64_C(1) << starts) - 1);
    }
}
END_TEST

START_TEST(random_starts_are_uniform) {
    Tokens tokens = counting(LENGTH + 20);
    Batches batches = {&tokens, LENGTH, SEQUENCES, .seed = 3};
    double counts[20] = {0}, chi_square = 0;
    for (int i = 0; i < 20000; i++)
        counts[batches_start(&batches, i / SEQUENCES, i % SEQUENCES)]++;
    for (int i = 0; i < 20; i++)
        chi_square += (counts[i] - 1000) * (counts[i] - 1000) / 1000;
    ck_assert_double_lt(chi_square, 43.8); /* the 0.999 quantile for 19 degrees of freedom */
}
END_TEST

START_TEST(a_shuffled_pass_takes_each_window_once_in_a_new_order) {
    const int sizes[] = {1, 2, 16, 17, 500};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        int windows = sizes[size], in_place = 0;
        Tokens tokens = counting((size_t)(windows + 1) * LENGTH);
        Batches batches = {&tokens, LENGTH, SEQUENCES, .shuffled = true};
        size_t order[500] = {0};
        for (int pass = 0, number = 0; pass < 3; pass++) {
            bool taken[500] = {0};
            size_t offset = batches_start(&batches, number / SEQUENCES, number % SEQUENCES) % LENGTH;
            for (int i = 0; i < windows; i++, number++) {
                size_t start = batches_start(&batches, number / SEQUENCES, number % SEQUENCES),
                       window = start / LENGTH;
                ck_assert(start % LENGTH == offset && window < (size_t)windows && !taken[window]);
                taken[window] = true;
                in_place += window == order[i] || window == (size_t)i;
                order[i] = window;
            }
        }
        ck_assert_int_lt(in_place, 18); /* chance gives about two a pass */
    }
}
END_TEST

/* Four documents of one size, whose boundary is 0. */
static Tokens documents(size_t size) {
    Tokens tokens = counting(4 * size + 1);
    for (size_t i = 0; i < tokens.count; i += size)
        token_set(&tokens, i, 0);
    tokens.documents = true;
    return tokens;
}

START_TEST(windows_start_with_a_document_that_fits) {
    Tokens tokens = documents(LENGTH);
    Batches batches = {&tokens, LENGTH, 1, .shuffled = _i};
    int starts[4] = {0};
    for (int step = 0; step < 400; step++) {
        size_t start = batches_start(&batches, step, 0);
        ck_assert(start % LENGTH == 0 && start / LENGTH < 4);
        starts[start / LENGTH]++;
    }
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq_tol(starts[i], 100, 35); /* four standard deviations */
}
END_TEST

/* Uniform windows would see each token about 100 times. */
START_TEST(long_documents_are_seen_whole_and_their_openings_more_often) {
    enum { SIZE = 20 * LENGTH };
    Tokens tokens = documents(SIZE);
    Batches batches = {&tokens, LENGTH, 1, .shuffled = _i};
    int seen[4 * SIZE + 1] = {0};
    for (int step = 0; step < 100 * 4 * SIZE / LENGTH; step++)
        for (size_t i = 1, start = batches_start(&batches, step, 0); i <= LENGTH; i++)
            seen[start + i]++;
    for (int i = 1; i <= 4 * SIZE; i++)
        if (seen[i] < (i % SIZE == 1 ? 150 : 40) || seen[i] > 400)
            ck_abort_msg("token %d is a target %d times", i, seen[i]);
}
END_TEST

START_TEST(prompts_are_absent_targets_and_every_window_has_a_reply) {
    enum { SIZE = 5 * LENGTH, REPLY = 3 };
    Tokens tokens = documents(SIZE);
    bool unscored[4 * SIZE + 1];
    for (int i = 0; i <= 4 * SIZE; i++)
        unscored[i] = (i + SIZE - 1) % SIZE < SIZE - REPLY;
    tokens.unscored = unscored;
    Batches batches = {&tokens, LENGTH, 1, .shuffled = _i};
    for (int step = 0; step < 200; step++) {
        int32_t inputs[LENGTH], targets[LENGTH], real = 0;
        batches_fill(&batches, step, 0, 1, inputs, targets);
        for (size_t i = 0, at = batches_start(&batches, step, 0) + 1; i < LENGTH; i++, at++) {
            ck_assert(inputs[i] >= 0 && targets[i] == (unscored[at] ? TOKEN_ABSENT : token_at(&tokens, at)));
            real += targets[i] >= 0;
        }
        ck_assert_int_gt(real, 0);
    }
}
END_TEST

Suite *tokens_batches_suite(void) {
    Suite *suite = suite_create("tokens_batches");
    TCase *tests = tcase_create("batches");
    tcase_add_loop_test(tests, any_slice_equals_its_part_of_the_batch, 0, 2);
    tcase_add_loop_test(tests, every_start_is_reached_and_none_beyond, 0, 2);
    tcase_add_test(tests, random_starts_are_uniform);
    tcase_add_test(tests, a_shuffled_pass_takes_each_window_once_in_a_new_order);
    tcase_add_loop_test(tests, windows_start_with_a_document_that_fits, 0, 2);
    tcase_add_loop_test(tests, long_documents_are_seen_whole_and_their_openings_more_often, 0, 2);
    tcase_add_loop_test(tests, prompts_are_absent_targets_and_every_window_has_a_reply, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
