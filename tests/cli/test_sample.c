#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/tiny_run.h"
#include "support/program.h"

#define SAMPLE(...) SCRAWL("sample", "run", "--threads", "1", __VA_ARGS__)
#define GREEDY(...) SAMPLE("--temperature", "0", __VA_ARGS__)
#define WILD(...) SAMPLE("--temperature", "100", "-n", "60", __VA_ARGS__)

START_TEST(the_prompt_is_followed_by_exactly_n_characters) {
    tiny_run("abcdé", "");
    Outcome outcome = GREEDY("--prompt", "cd", "-n", "21");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome.out, "cdéabcdéabcdéabcdéabcdé");
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(GREEDY("-p", "cd", "-n", "0").out, "cd");
    ck_assert_str_eq(GREEDY("-p", "cd", "--stop", "ab").out, "cdéab");
    const char *long_stop = GREEDY("-p", "b", "-n", "1999").out;
    ck_assert_str_eq(GREEDY("-p", "a", "-n", "3000", "--stop", long_stop).out + 1, long_stop);
    ck_assert_str_eq(GREEDY("-p", "a", "-n", "2", "--count", "2").out, "abc\n-----\nabc\n");
    ck_assert_str_eq(GREEDY("-p", "d", "-n", "2", "--count", "2", "--seed", "7", "--json").out,
                     "{\n  \"samples\": [\n    \"déa\",\n    \"déa\"\n  ],\n  \"seed\": \"7\"\n}\n");
}
END_TEST

START_TEST(only_a_seed_or_a_narrow_choice_repeats_a_sample) {
    tiny_run("abcde", "");
    ck_assert_str_ne(WILD("-p", "a").out, WILD("-p", "a").out);
    ck_assert_str_eq(WILD("--seed", "5").out, WILD("--seed", "5").out);
    ck_assert_str_ne(WILD("--seed", "5").out, WILD("--seed", "6").out);
    const char *greedy = GREEDY("-p", "a", "-n", "60").out;
    ck_assert_str_eq(WILD("-p", "a", "--top-k", "1").out, greedy);
    ck_assert_str_eq(WILD("-p", "a", "--top-p", "0.01").out, greedy);
}
END_TEST

START_TEST(bad_requests_print_nothing) {
    tiny_run("abcde", "--steps 1");
    Outcome unknown = SAMPLE("-p", "abZ");
    assert_status(unknown, 1);
    assert_contains(unknown.err, "Z");
    ck_assert_str_eq(unknown.out, "");
    assert_status(SAMPLE("-n", "-1"), 2);
    assert_status(SAMPLE("--count", "0"), 2);
    assert_status(SAMPLE("--temperature", "-1"), 2);
    assert_status(SAMPLE("--top-p", "1.5"), 2);
    assert_status(SAMPLE("--seed", "x"), 2);
    assert_status(SAMPLE("--unique"), 2);
    assert_status(SAMPLE("--chat", "-p", "a"), 2);
    assert_status(SCRAWL("sample", "text.txt"), 1);
}
END_TEST

START_TEST(a_model_of_lines_prints_whole_lines) {
    tiny_run("abcd\n", "--lines");
    ck_assert_str_eq(GREEDY("--count", "3").out, "abcd\nabcd\nabcd\n");
}
END_TEST

START_TEST(with_no_prompt_and_no_length_a_sample_is_whole_paragraphs) {
    const char *texts[][3] = {{"Ab c\nde.\n\n", "", "Ab c\nde.\n"},
                              {"Ab c\nde.\n", "", "Ab c\nde.\n"},
                              {"Ab\r\nc.\r\n\r\n", "--tokenizer byte", "Ab\r\nc.\r\n"},
                              {"Ab cde. ", "", "Ab cde."}};
    tiny_run(texts[_i][0], texts[_i][1]);
    Outcome outcome = GREEDY("--quiet");
    const char *paragraph = texts[_i][2];
    ck_assert(outcome.out_size > 250 && outcome.out_size <= 500);
    ck_assert_str_eq(formatted("%.*s", (int)strlen(paragraph), outcome.out), paragraph);
    ck_assert_str_eq(outcome.out + outcome.out_size - strlen(paragraph), paragraph);
    ck_assert_uint_eq(GREEDY("-n", "500").out_size, 500);
}
END_TEST

START_TEST(a_prompt_comes_from_a_file_or_with_escapes_or_in_other_quotes) {
    tiny_run("a’b\nc\td", "");
    temp_text("prompt.txt", "\xEF\xBB\xBF"
                            "b\r\nc\r\n");
    ck_assert_str_eq(GREEDY("--prompt-file", "prompt.txt", "-n", "2").out, "b\nc\td");
    ck_assert_str_eq(GREEDY("--prompt-file", "prompt.txt", "-n", "2", "--no-echo").out, "\td");
    assert_status(GREEDY("--prompt-file", "missing.txt"), 1);
    assert_status(GREEDY("--prompt-file", "prompt.txt", "-p", "a"), 2);

    Outcome escaped = GREEDY("-p", "b\\nc", "--stop", "b\\n", "--escape");
    ck_assert_str_eq(escaped.out, "b\nc\tda’b\n");
    ck_assert_str_eq(escaped.err, "");
    Outcome unescaped = GREEDY("-p", "b\\nc", "--stop", "b\\n");
    ck_assert_str_eq(unescaped.out, escaped.out);
    assert_contains(unescaped.err, "--escape");

    Outcome quoted = GREEDY("-p", "a'", "-n", "1");
    ck_assert_str_eq(quoted.out, "a’b");
    assert_contains(quoted.err, "note: ");
    assert_contains(SAMPLE("a b").err, "--prompt before");
}
END_TEST

START_TEST(a_typed_backslash_gets_a_note_only_where_the_text_had_none) {
    tiny_run("a\\nbt", "");
    ck_assert_str_eq(GREEDY("-p", "a\\n", "-n", "1").err, "");
    Outcome unusual = GREEDY("-p", "a\\t", "-n", "0");
    ck_assert_str_eq(unusual.out, "a\\t");
    assert_contains(unusual.err, "--escape");
    ck_assert_str_eq(GREEDY("-p", "a\\\\n", "-n", "0", "--escape").out, "a\\n");
    temp_text("prompt.txt", "a\\n");
    ck_assert_str_eq(GREEDY("--prompt-file", "prompt.txt", "-n", "0", "--escape").out, "a\\n");
}
END_TEST

START_TEST(the_default_cut_off_goes_with_the_default_temperature) {
    tiny_run("abcdefg", "--steps 25");
    const char *command = "scrawl sample run --threads 1 -p a -n 3 --count 300 --seed 1";
    const char *plain = run_shell(formatted("%s --min-p 0", command)).out, *cut = run_shell(command).out;
    ck_assert_str_ne(plain, cut);
    ck_assert_str_eq(run_shell(formatted("%s --temperature 1", command)).out, plain);
    ck_assert_str_eq(run_shell(formatted("%s --temperature 1 --min-p 0.07", command)).out, cut);
}
END_TEST

/* The context is shorter than the row, so its end always has a chance of about one in sixty. */
START_TEST(only_a_cut_off_that_was_given_holds_a_sample_in_a_loop) {
    tiny_run(formatted("%060db", 0), "");
    const char *command = "scrawl sample run --threads 1 -p 00000000 -n 1000 --seed 1";
    assert_contains(run_shell(command).out, "b");
    assert_lacks(run_shell(formatted("%s --min-p 0.07", command)).out, "b");
}
END_TEST

START_TEST(a_list_gives_new_lines_or_says_how_many_it_found) {
    tiny_run("ab\ncd\nefg\nhi\n", "--lines --val-fraction 0");
    temp_text("old.txt", "\xEF\xBB\xBF AB \r\n");
    temp_text("older.txt", "hi");
    const char *command = "scrawl sample run --threads 1 --seed 1 --min-p 0.2 --count 9 --unique";
    Outcome some = run_shell(formatted("%s --exclude old.txt --exclude older.txt | sort", command));
    ck_assert_str_eq(some.out, "cd\nefg\n");
    assert_contains(some.err, "found 2 of 9");
    ck_assert_str_eq(run_shell(formatted("%s --min-length 3", command)).out, "efg\n");
    ck_assert_str_eq(run_shell(formatted("%s --max-length 2 | sort", command)).out, "ab\ncd\nhi\n");
    Outcome none = run_shell(formatted("%s --exclude text.txt", command));
    assert_status(none, 1);
    assert_contains(none.err, "found 0 of 9");
    assert_status(SAMPLE("--min-length", "3", "--max-length", "2"), 2);
    assert_status(SAMPLE("--exclude", "missing.txt"), 1);
    assert_status(SAMPLE("--exclude", temp_text("empty.txt", "")), 0);
}
END_TEST

START_TEST(the_longest_line_of_a_model_of_bytes_is_counted_in_characters) {
    tiny_run("äöü\n", "--lines --tokenizer byte --val-fraction 0");
    ck_assert_str_eq(GREEDY("--max-length", "3").out, "äöü\n");
    assert_contains(GREEDY("--max-length", "2").err, "too long");
}
END_TEST

START_TEST(a_model_of_documents_writes_whole_ones) {
    tiny_run("ab\ncd\n%\nefg\n%\n", "--separator % --steps 150 --val-fraction 0");
    Outcome outcome = SAMPLE("--count", "2", "--unique", "--min-p", "0.2", "--seed", "1", "--json");
    assert_contains(outcome.out, "\"ab\\ncd\"");
    assert_contains(outcome.out, "\"efg\"");
    ck_assert_str_eq(GREEDY("-p", "e", "--count", "2").out, "efg\n-----\nefg\n");
    assert_contains(SAMPLE("--exclude", "text.txt", "--min-p", "0.2").err, "found 0 of 1");
}
END_TEST

START_TEST(a_closed_pipe_is_quiet_and_a_failed_write_is_not) {
    tiny_run("abcde", "--steps 1");
    Outcome piped = run_shell("{ scrawl sample run --threads 1 -n 1e12; echo $? > status; } | head -c 5");
    ck_assert_uint_eq(piped.out_size, 5);
    ck_assert_str_eq(piped.err, "");
    ck_assert_str_eq(read_whole(temp_path("status"), NULL), "0\n");
    Outcome failed = run_shell("scrawl sample run --threads 1 -n 1e12 >&-");
    assert_status(failed, 1);
    assert_contains(failed.err, "cannot write to standard output");
}
END_TEST

START_TEST(control_characters_reach_a_file_but_not_a_terminal) {
    tiny_run("a\x1bé", "--tokenizer byte");
    ck_assert_str_eq(GREEDY("-p", "a", "-n", "6").out, "a\x1bé"
                                                       "a\x1b\xc3");
    assert_contains(GREEDY("-p", "a", "-n", "6", "--json").out, "a\\u001Bé"
                                                                "a\\u001B\xEF\xBF\xBD\"");

    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    int held_open = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    assert_status(SCRAWL_WITH((Launch){.output_path = ptsname(terminal)}, "sample", "run", "--threads", "1",
                              "--temperature", "0", "-p", "a", "-n", "6"),
                  0);
    char shown[64] = "";
    for (size_t size = 0; !strchr(shown, '\n') && size + 1 < sizeof shown; size++)
        ck_assert_int_eq(read(terminal, shown + size, 1), 1);
    ck_assert_str_eq(shown, "a\\x1bé"
                            "a\\x1b\\xc3\r\n");
    close(held_open);
    close(terminal);
}
END_TEST

Suite *cli_sample_suite(void) {
    Suite *suite = suite_create("cli_sample");
    TCase *tests = tcase_create("sample");
    tcase_add_test(tests, the_prompt_is_followed_by_exactly_n_characters);
    tcase_add_test(tests, only_a_seed_or_a_narrow_choice_repeats_a_sample);
    tcase_add_test(tests, bad_requests_print_nothing);
    tcase_add_test(tests, a_model_of_lines_prints_whole_lines);
    tcase_add_loop_test(tests, with_no_prompt_and_no_length_a_sample_is_whole_paragraphs, 0, 4);
    tcase_add_test(tests, a_prompt_comes_from_a_file_or_with_escapes_or_in_other_quotes);
    tcase_add_test(tests, a_typed_backslash_gets_a_note_only_where_the_text_had_none);
    tcase_add_test(tests, the_default_cut_off_goes_with_the_default_temperature);
    tcase_add_test(tests, only_a_cut_off_that_was_given_holds_a_sample_in_a_loop);
    tcase_add_test(tests, a_list_gives_new_lines_or_says_how_many_it_found);
    tcase_add_test(tests, the_longest_line_of_a_model_of_bytes_is_counted_in_characters);
    tcase_add_test(tests, a_model_of_documents_writes_whole_ones);
    tcase_add_test(tests, a_closed_pipe_is_quiet_and_a_failed_write_is_not);
    tcase_add_test(tests, control_characters_reach_a_file_but_not_a_terminal);
    suite_add_tcase(suite, tests);
    return suite;
}
