#include "text/loading.h"

#include "tokens/copied.h"

static double share_of(const char *training, bool lines, const char *sample) {
    const Corpus *corpus =
        &load(PATHS(temp_text("a", training)), (CorpusOptions){.text.lines = lines})->corpus;
    double share = -1;
    Error error;
    assert_ok(copied_share(corpus, lines, sample, strlen(sample), &share, &error), error);
    return share;
}

START_TEST(only_long_runs_count_and_each_character_once) {
    const char *passage = distinct_characters(100); /* of four bytes each */
    const char *training = formatted("%s%s", repeated("-", TOKEN_BLOCK - 20), passage);
    ck_assert_double_eq(share_of(training, false, passage), 1);
    ck_assert_double_eq(share_of(training, false, formatted("%.*s?", 4 * (COPIED_MIN_RUN - 1), passage)), 0);
    ck_assert_double_eq(share_of(training, false, formatted("%.*s", 4 * COPIED_MIN_RUN, passage)), 1);
    ck_assert_double_eq(
        share_of(training, false, formatted("%.160s?????%.20s%.200s", passage, passage, passage + 200)), 0.9);
    ck_assert_double_eq(share_of(training, false, ""), 0);
}
END_TEST

START_TEST(a_line_is_copied_only_if_it_is_a_whole_training_line) {
    ck_assert_double_eq(share_of("anna\nbob\ncleo", true, "bob\nann\n\nnna\nbob\ncleo"), 0.6);
}
END_TEST

START_TEST(documents_are_compared_by_characters_and_never_across_a_boundary) {
    const char *text = "a short one;the café by the harbour shut at ten, and the café by the pier at nine";
    CorpusOptions options = {.text.separator = ";", .bpe_size = _i ? 300 : 0};
    const Corpus *corpus = &load(PATHS(temp_text("a", text)), options)->corpus;
    const char *samples[] = {"a short one", "a short on", "fé by the harbour shut at ten, a????????",
                             "a short onethe café by the harbou", "fé by the pier at ninea short one"};
    const double shares[] = {1, 0, 0.8, 0, 0};
    for (int i = 0; i < 5; i++) {
        double share = -1;
        ck_assert(copied_share(corpus, false, samples[i], strlen(samples[i]), &share, NULL) == SCRAWL_OK);
        ck_assert_double_eq(share, shares[i]);
    }
}
END_TEST

Suite *tokens_copied_suite(void) {
    Suite *suite = suite_create("tokens_copied");
    TCase *tests = tcase_create("copied");
    tcase_add_test(tests, only_long_runs_count_and_each_character_once);
    tcase_add_test(tests, a_line_is_copied_only_if_it_is_a_whole_training_line);
    tcase_add_loop_test(tests, documents_are_compared_by_characters_and_never_across_a_boundary, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
