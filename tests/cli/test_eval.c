#include <math.h>

#include "cli/tiny_run.h"
#include "support/program.h"

#define EVAL(...) SCRAWL("eval", "run", "--threads", "1", "--json", __VA_ARGS__)

static double loss_of(Outcome outcome) {
    assert_status(outcome, 0);
    return number_in_json(outcome.out, "loss");
}

START_TEST(the_figures_agree_with_each_other) {
    tiny_run("abcde", "");
    const char *result = EVAL("text.txt").out;
    double loss = number_in_json(result, "loss");
    ck_assert_double_lt(loss, 0.1);
    ck_assert_double_eq_tol(pow(2, number_in_json(result, "bits_per_char")), exp(loss), 1e-12);
    ck_assert_double_eq_tol(number_in_json(result, "perplexity"), exp(loss), 1e-12);
    ck_assert_double_eq(number_in_json(result, "characters"), 299);
    ck_assert_double_eq(number_in_json(result, "context"), 8);
    assert_contains(run_shell("scrawl eval run - --threads 1 < text.txt").out, formatted("%.4f nats", loss));
    ck_assert_double_gt(loss_of(EVAL(temp_text("backwards", "edcbaedcba"))), log(5));
}
END_TEST

START_TEST(an_unknown_character_costs_a_blind_guess_and_is_counted) {
    tiny_run("abcde", "--steps 1");
    Outcome outcome = EVAL(temp_text("other", "aXYZ"));
    ck_assert_double_eq_tol(loss_of(outcome), log(5), 1e-6);
    ck_assert_double_eq(number_in_json(outcome.out, "unknown_characters"), 3);
    assert_contains(outcome.err, "X");
    assert_status(EVAL(temp_text("empty", "")), 1);
    assert_status(EVAL("absent.txt"), 1);
}
END_TEST

START_TEST(learned_positions_refuse_a_longer_context) {
    tiny_run("abcde", "--steps 1");
    Outcome outcome = EVAL("text.txt", "--context", "9");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "learned");
    ck_assert_double_ne(loss_of(EVAL("text.txt", "--context", "3")), loss_of(EVAL("text.txt")));
}
END_TEST

START_TEST(relative_positions_say_that_far_distances_share_a_bias) {
    tiny_run("abcde", "--steps 1 --pos relative");
    Outcome outcome = EVAL("text.txt", "--context", "32");
    assert_status(outcome, 0);
    assert_contains(outcome.err, "distances up to 7");
    ck_assert_str_eq(EVAL("text.txt").err, "");
}
END_TEST

START_TEST(text_is_read_with_the_models_lines_and_the_users_encoding) {
    tiny_run("abé\n", "--steps 1 --lines");
    double clean = loss_of(EVAL(temp_text("clean", "abé\nba\n")));
    ck_assert_double_eq(loss_of(EVAL(temp_text("gaps", "abé\n\n\nba"))), clean);
    const char *old = temp_text("old", "ab\xe9\nba\n");
    assert_status(EVAL(old), 1);
    ck_assert_double_eq(loss_of(EVAL(old, "--encoding", "latin1")), clean);
}
END_TEST

START_TEST(a_gutenberg_licence_is_scored_only_when_asked) {
    tiny_run("abcde", "--steps 1");
    const char *book = temp_text("book", "*** START OF THE PROJECT GUTENBERG EBOOK A ***\nabcde\n"
                                         "*** END OF THE PROJECT GUTENBERG EBOOK A ***\nThe licence.\n");
    ck_assert_double_le(number_in_json(EVAL(book).out, "characters"), 6);
    ck_assert_double_gt(number_in_json(EVAL("--keep-boilerplate", book).out, "characters"), 100);
}
END_TEST

Suite *cli_eval_suite(void) {
    Suite *suite = suite_create("cli_eval");
    TCase *tests = tcase_create("eval");
    tcase_add_test(tests, the_figures_agree_with_each_other);
    tcase_add_test(tests, an_unknown_character_costs_a_blind_guess_and_is_counted);
    tcase_add_test(tests, learned_positions_refuse_a_longer_context);
    tcase_add_test(tests, relative_positions_say_that_far_distances_share_a_bias);
    tcase_add_test(tests, text_is_read_with_the_models_lines_and_the_users_encoding);
    tcase_add_test(tests, a_gutenberg_licence_is_scored_only_when_asked);
    suite_add_tcase(suite, tests);
    return suite;
}
