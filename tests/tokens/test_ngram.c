#include <math.h>
#include <stdlib.h>

#include "support/arrays.h"
#include "support/expect.h"
#include "support/reference_counts.h"

static Ngrams *counted(const Tokens *text, int order, uint32_t most_grams) {
    Ngrams *table;
    Error error;
    assert_ok(ngrams_count(text, order, most_grams, &table, &error), error);
    return table;
}

/* Looks up every gram of the text, and returns how many different ones there are. */
static uint32_t assert_counts(const Ngrams *table, const Gram *grams, const ReferenceCounts *reference) {
    bool *seen = calloc(table->size, sizeof *seen);
    uint32_t distinct = 0;
    for (size_t start = 0; start < reference->text.count; start++) {
        int32_t gram[MAX_NGRAM + 1];
        uint32_t at = 0;
        for (int length = 1; length <= reference->order + 1; length++) {
            gram[length - 1] =
                token_at(&reference->text, (start + (size_t)length - 1) % reference->text.count);
            at = gram_child(grams, at, gram[length - 1]);
            ReferenceCounts rule =
                *reference; /* a gram that opens a document is counted as the longest are */
            if (rule.text.documents && gram[0] == rule.text.boundary && length > 1)
                rule.order = length - 1;
            if (!at || (!seen[at] && grams[at].count != reference_count(&rule, gram, length)))
                ck_abort_msg("the gram of %d from %zu has %d", length, start, at ? grams[at].count : -1);
            distinct += !seen[at];
            seen[at] = true;
        }
    }
    free(seen);
    return distinct;
}

static const struct {
    size_t size;
    int vocabulary, order;
} TEXTS[] = {{400, 6, 4}, {400, 20, 1}, {300, 3, MAX_NGRAM}, {3, 5, 7}, {50, 1, 3}};

START_TEST(the_table_holds_each_gram_of_the_text_and_no_other) {
    ReferenceCounts reference = {.text = phrases(TEXTS[_i].size, TEXTS[_i].vocabulary, 1),
                                 .order = TEXTS[_i].order};
    Ngrams *table = counted(&reference.text, reference.order, MOST_GRAMS);
    ck_assert_int_eq(table->order, reference.order);
    ck_assert_uint_eq(assert_counts(table, table->grams, &reference), table->size - 1);
    ngrams_free(table);
    tokens_free(&reference.text);
}
END_TEST

START_TEST(a_budget_lowers_the_order) {
    ReferenceCounts reference = {.text = phrases(400, 6, 1), .order = 3};
    Ngrams *exact = counted(&reference.text, 3, MOST_GRAMS),
           *pruned = counted(&reference.text, 9, exact->size);
    Ngrams *less = counted(&reference.text, 9, exact->size - 1);
    ck_assert(pruned->order == 3 && less->order == 2);
    ck_assert_uint_eq(assert_counts(pruned, pruned->grams, &reference), pruned->size - 1);
    ngrams_free(exact);
    ngrams_free(pruned);
    ngrams_free(less);
    tokens_free(&reference.text);
}
END_TEST

/* Random windows overlap, and each step must undo the last. */
START_TEST(the_training_counts_lack_the_targets_of_the_step_alone) {
    ReferenceCounts reference = {.text = phrases(300, 6, 1), .order = 4};
    reference.text.documents = _i >= 2;
    reference.text.boundary = token_at(&reference.text, 0);
    Ngrams *table = counted(&reference.text, 4, MOST_GRAMS);
    Batches batches = {
        .tokens = &reference.text, .length = 30, .sequences = 6, .seed = 1, .shuffled = _i % 2};
    for (int step = 0; step < 4; step++) {
        bool targets[300] = {0};
        for (int i = 0; i < batches.sequences * batches.length; i++)
            targets[batches_start(&batches, step, i / batches.length) + 1 + i % batches.length] = true;
        Error error;
        assert_ok(ngrams_leave_out(table, &batches, step, &error), error);
        assert_counts(table, table->training, &(ReferenceCounts){reference.text, 4, targets});
    }
    assert_counts(table, table->grams, &reference);
    ngrams_free(table);
    tokens_free(&reference.text);
}
END_TEST

START_TEST(a_count_stays_at_its_limit) {
    Tokens text = phrases(70000, 1, 1);
    Ngrams *table = counted(&text, 2, MOST_GRAMS);
    ck_assert(table->size == 4 && table->grams[3].count == UINT16_MAX);
    ck_assert_int_eq(
        ngrams_leave_out(table, &(Batches){.tokens = &text, .length = 69000, .sequences = 1}, 0, NULL),
        SCRAWL_OK);
    ck_assert_int_eq(table->training[3].count, UINT16_MAX);
    ngrams_free(table);
    tokens_free(&text);
}
END_TEST

/* Of the pairs, four occur once and two twice. The estimate starts each such number at one. */
START_TEST(the_discounts_are_those_of_chen_and_goodman) {
    Tokens text = {.ids = (int32_t[]){0, 1, 2, 3, 2, 3, 2, 1}, .count = 8, .id_bytes = 4};
    Ngrams *table = counted(&text, 1, MOST_GRAMS);
    double n1 = 5, n2 = 3, n3 = 1, n4 = 1, y = n1 / (n1 + 2 * n2);
    ck_assert_double_eq_tol(table->discounts[1][1], 1 - 2 * y * n2 / n1, 1e-6);
    ck_assert_double_eq_tol(table->discounts[1][2], 2 - 3 * y * n3 / n2, 1e-6);
    ck_assert_double_eq_tol(table->discounts[1][3], 3 - 4 * y * n4 / n3, 1e-6);
    ngrams_free(table);
}
END_TEST

START_TEST(the_losses_are_those_of_kneser_ney) {
    ReferenceCounts reference = {.text = phrases(400, 6, 1), .order = 4};
    Tokens other = phrases(60, 7, 2);
    const int32_t *ids = other.ids;
    other.documents = _i;
    other.boundary = ids[0];
    Ngrams *table = counted(&reference.text, 4, MOST_GRAMS);
    double losses[MAX_NGRAM + 1], p[REFERENCE_VOCABULARY];
    ngrams_losses(table, 7, &other, losses);
    for (int longest = 0; longest <= 4; longest++) {
        double sum = 0;
        for (int t = 0, first = 0; t < 59; t++) {
            first = other.documents && ids[t] == other.boundary ? t : first;
            reference_kneser_ney(&reference, table, ids + first, t - first, longest, 7, p);
            sum -= log(p[ids[t + 1]]);
        }
        ck_assert_double_eq_tol(losses[longest], sum / 59, 1e-9);
    }
    ngrams_free(table);
    tokens_free(&other);
    tokens_free(&reference.text);
}
END_TEST

/* Whatever a file holds, a table that is accepted can be read without leaving it. */
START_TEST(a_damaged_tree_is_refused) {
    Tokens text = phrases(100, 6, 1);
    Ngrams *table = counted(&text, 3, MOST_GRAMS);
    ck_assert(!ngrams_settle(table, 2, 6) && !ngrams_settle(table, 3, 5) && ngrams_settle(table, 3, 6));
    for (uint32_t i = 0; i < table->size; i++) {
        uint32_t right = table->grams[i].children,
                 wrong[] = {i, table->size + 1, table->grams[i + 1].children + 1};
        for (int j = 0; j < COUNT(wrong); j++) {
            table->grams[i].children = wrong[j];
            ck_assert(!ngrams_settle(table, 3, 6));
        }
        table->grams[i].children = right;
    }
    ngrams_free(table);
    tokens_free(&text);
}
END_TEST

Suite *tokens_ngram_suite(void) {
    Suite *suite = suite_create("tokens_ngram");
    TCase *tests = tcase_create("ngram");
    tcase_add_loop_test(tests, the_table_holds_each_gram_of_the_text_and_no_other, 0, COUNT(TEXTS));
    tcase_add_test(tests, a_budget_lowers_the_order);
    tcase_add_loop_test(tests, the_training_counts_lack_the_targets_of_the_step_alone, 0, 4);
    tcase_add_test(tests, a_count_stays_at_its_limit);
    tcase_add_test(tests, the_discounts_are_those_of_chen_and_goodman);
    tcase_add_loop_test(tests, the_losses_are_those_of_kneser_ney, 0, 2);
    tcase_add_test(tests, a_damaged_tree_is_refused);
    suite_add_tcase(suite, tests);
    return suite;
}
