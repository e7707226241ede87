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
    assert_status(SCRAWL("sample", "text.txt"), 1);
}
END_TEST

START_TEST(a_model_of_lines_prints_whole_lines) {
    tiny_run("abcd\n", "--lines");
    ck_assert_str_eq(GREEDY("--count", "3").out, "abcd\nabcd\nabcd\n");
}
END_TEST

START_TEST(interactive_continues_each_line_and_outlives_a_bad_one) {
    tiny_run("abcde", "");
    const char *command = "scrawl sample run --threads 1 --interactive -n 2 --temperature 0";
    Outcome good = run_shell(formatted("printf 'ab\\r\\nd' | %s", command));
    assert_status(good, 0);
    ck_assert_str_eq(good.out, "abcd\ndea\n");
    Outcome mixed = run_shell(formatted("printf 'Z\\nd\\n' | %s", command));
    assert_status(mixed, 1);
    assert_contains(mixed.err, "Z");
    ck_assert_str_eq(mixed.out, "dea\n");
    assert_status(run_shell(formatted("printf 'a\\000b\\n' | %s", command)), 1);
    assert_lacks(run_shell(formatted("printf 'a\\n' | %s --stop Z", command)).err, "of the lines");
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
    tcase_add_test(tests, interactive_continues_each_line_and_outlives_a_bad_one);
    tcase_add_test(tests, a_closed_pipe_is_quiet_and_a_failed_write_is_not);
    tcase_add_test(tests, control_characters_reach_a_file_but_not_a_terminal);
    suite_add_tcase(suite, tests);
    return suite;
}
