#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "cli/tiny_run.h"
#include "support/program.h"

#define INTERACTIVE "scrawl sample run --threads 1 --interactive -n 2 --temperature 0"

START_TEST(each_line_is_continued_and_a_bad_one_is_outlived) {
    tiny_run("abcde", "");
    Outcome good = run_shell("printf 'ab\\r\\nd' | " INTERACTIVE);
    assert_status(good, 0);
    ck_assert_str_eq(good.out, "abcd\ndea\n");
    Outcome mixed = run_shell("printf 'Z\\n/temperature -1\\nd\\n' | " INTERACTIVE);
    assert_status(mixed, 1);
    assert_contains(mixed.err, "Z");
    assert_contains(mixed.err, "2 of the lines");
    ck_assert_str_eq(mixed.out, "dea\n");
    assert_status(run_shell("printf 'a\\000b\\n' | " INTERACTIVE), 1);
    assert_lacks(run_shell("printf 'a\\n' | " INTERACTIVE " --stop Z").err, "of the lines");
}
END_TEST

START_TEST(commands_go_on_from_the_last_answer_and_change_settings) {
    tiny_run("/abcd", "");
    Outcome outcome = run_shell("printf 'a\\n/more\\n/length 3\\n/more\\n/ab\\n' | " INTERACTIVE);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome.out, "abc\nd/\nabc\n/abcd/\n");
    ck_assert_str_eq(run_shell("printf 'a\\n/more\\n' | " INTERACTIVE " --no-echo").out, "bc\nd/\n");
    ck_assert_str_eq(run_shell("printf '/temperature 50\\n/length 40\\na\\n' | " INTERACTIVE " --seed 3").out,
                     run_shell("echo a | " INTERACTIVE " --seed 3 --temperature 50 -n 40").out);
}
END_TEST

static int terminal;

static void sit_at_terminal(void) {
    int seat = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    dup2(seat, STDIN_FILENO);
    dup2(seat, STDERR_FILENO);
    signal(SIGINT, SIG_DFL);
}

/* Waits until the editor has the terminal, which it takes out of line mode. */
static void type_keys(const char *keys) {
    char shown = 0;
    while (shown != '>')
        ck_assert_int_eq(read(terminal, &shown, 1), 1);
    for (struct termios mode; tcgetattr(terminal, &mode) == 0 && (mode.c_lflag & ICANON);)
        poll(NULL, 0, 5);
    ck_assert_int_eq(write(terminal, keys, strlen(keys)), (ssize_t)strlen(keys));
}

START_TEST(typed_lines_can_be_edited_and_recalled_and_an_answer_interrupted) {
    tiny_run("abcdé", "");
    terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    int held_open = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    Launch launch = {.environment = WORDS("LC_ALL=C", "TERM=dumb", "EDITRC=/dev/null"),
                     .prepare = sit_at_terminal};
    Process process =
        SCRAWL_START(launch, "sample", "run", "--threads", "1", "-i", "-n", "2", "--temperature", "0");
    type_keys("é\001d\n"); /* Ctrl-A goes to the start of the line */
    type_keys("\n");
    type_keys("\020\n"); /* Ctrl-P recalls a line */
    type_keys("/length 1e12\n");
    type_keys("a\n");
    while (strlen(read_whole(process.out_path, NULL)) < 30)
        poll(NULL, 0, 5);
    kill(process.id, SIGINT);
    type_keys("\004");
    Outcome outcome = process_finish(process);
    assert_status(outcome, 0);
    ck_assert_str_eq(formatted("%.21s", outcome.out), "déab\ncd\ndéab\nabcdé");
    close(held_open);
    close(terminal);
}
END_TEST

Suite *cli_sample_interactive_suite(void) {
    Suite *suite = suite_create("cli_sample_interactive");
    TCase *tests = tcase_create("interactive");
    tcase_add_test(tests, each_line_is_continued_and_a_bad_one_is_outlived);
    tcase_add_test(tests, commands_go_on_from_the_last_answer_and_change_settings);
    tcase_add_test(tests, typed_lines_can_be_edited_and_recalled_and_an_answer_interrupted);
    suite_add_tcase(suite, tests);
    return suite;
}
