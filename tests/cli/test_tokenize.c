#include "cli/tiny_run.h"
#include "support/program.h"

START_TEST(a_typed_text_a_file_and_a_pipe_give_the_same_tokens) {
    tiny_run("ab\n", "--steps 1");
    const char *expected = "2\t\"b\"\n0\t\"\\n\"\n1\t\"a\"\n";
    Outcome typed = SCRAWL("tokenize", "run", "b\na");
    ck_assert_str_eq(typed.out, expected);
    ck_assert_str_eq(typed.err, "");
    ck_assert_str_eq(SCRAWL("tokenize", "run",
                            temp_text("saved", "\xef\xbb\xbf"
                                               "b\r\na"))
                         .out,
                     expected);
    ck_assert_str_eq(SCRAWL_WITH((Launch){.input = "b\na"}, "tokenize", "run", "-").out, expected);
    ck_assert_str_eq(run_shell("scrawl tokenize run saved --json | tr -d ' \\n'").out,
                     "{\"tokens\":3,\"ids\":[2,0,1]}");
}
END_TEST

START_TEST(what_the_vocabulary_lacks_is_named) {
    tiny_run("ab.", "--steps 1");
    Outcome file = SCRAWL("tokenize", "run", temp_text("other", "aX"));
    ck_assert_str_eq(file.out, "1\t\"a\"\n-1\tunknown\n");
    assert_contains(file.err, "'X'");
    assert_status(SCRAWL("tokenize", "run", "aX"), 1);
    assert_contains(SCRAWL("tokenize", "run", "a.b").err, "there is no file a.b");
}
END_TEST

START_TEST(a_learned_vocabulary_shows_words_and_parts_of_characters) {
    tiny_run(" fox", "--steps 1 --tokenizer bpe");
    ck_assert_str_eq(SCRAWL("tokenize", "run", " foxé").out,
                     "258\t\" fox\"\n195\t\"\\xc3\"\n169\t\"\\xa9\"\n");
}
END_TEST

START_TEST(records_are_shown_as_they_are_written) {
    const char *record = "{\"prompt\": \"a\", \"completion\": \"b\"}";
    tiny_run(" fox", "--steps 1 --tokenizer bpe");
    Outcome file = SCRAWL("tokenize", "run", temp_text("records", record));
    ck_assert_str_eq(file.out, SCRAWL("tokenize", "run", record).out);
    ck_assert_str_eq(file.err, "");
}
END_TEST

Suite *cli_tokenize_suite(void) {
    Suite *suite = suite_create("cli_tokenize");
    TCase *tests = tcase_create("tokenize");
    tcase_add_test(tests, a_typed_text_a_file_and_a_pipe_give_the_same_tokens);
    tcase_add_test(tests, what_the_vocabulary_lacks_is_named);
    tcase_add_test(tests, a_learned_vocabulary_shows_words_and_parts_of_characters);
    tcase_add_test(tests, records_are_shown_as_they_are_written);
    suite_add_tcase(suite, tests);
    return suite;
}
