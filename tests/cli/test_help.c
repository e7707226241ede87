#include <unistd.h>

#include "base/sizes.h"
#include "scrawl.h"
#include "support/program.h"

static const char *const commands[] = {"sample", "eval", "bench", "help"};

START_TEST(each_command_has_help_with_an_example) {
    Outcome help = SCRAWL(commands[_i], "--help");
    assert_status(help, 0);
    assert_contains(help.out, formatted("usage: scrawl %s ", commands[_i]));
    assert_contains(help.out, formatted("Example:\n  scrawl %s", commands[_i]));
    ck_assert_str_eq(SCRAWL("help", commands[_i]).out, help.out);
    assert_contains(SCRAWL("--help").out, formatted("\n  %s ", commands[_i]));
}
END_TEST

START_TEST(the_version_is_the_librarys) {
    ck_assert_str_eq(SCRAWL("--version").out, "scrawl " SCRAWL_VERSION "\n");
    ck_assert_str_eq(scrawl_version(), SCRAWL_VERSION);
}
END_TEST

START_TEST(every_setting_reaches_help_the_man_page_and_the_completions) {
    const char *help = run_shell("scrawl help train; scrawl help sample").out,
               *man = run_shell("scrawl help --man | tr -d '\\\\'").out;
    const char *bash = SCRAWL("help", "--bash").out, *zsh = SCRAWL("help", "--zsh").out;
    const scrawl_setting *row;
    for (int i = 0; (row = scrawl_setting_at(i)); i++) {
        assert_contains(help,
                        formatted(strcmp(row->name, "length") ? "\n  --%s " : "\n  -n, --%s ", row->name));
        assert_contains(man, formatted("fB--%sfR fI%sfR\n", row->name, row->placeholder));
        assert_contains(bash, formatted(" --%s", row->name));
        assert_contains(zsh, formatted(strcmp(row->name, "length") ? "--%s=[" : "--%s=}", row->name));
    }
}
END_TEST

static const char *const completions[][2] = {
    {"sa", "sample\n"},
    {"sample m --top", "--top-k --top-p\n"},
    {"bench --pos r", "rope relative\n"},
    {"bench --pos = a", "alibi\n"},
    {"bench --preset cl", "classic\n"},
    {"help ev", "eval\n"},
    {"eval m fi", "\n"},
};

START_TEST(bash_completes_commands_flags_and_values) {
    temp_text(
        "try",
        "source ./script; COMP_WORDS=(scrawl \"$@\"); COMP_CWORD=$#; _scrawl; echo \"${COMPREPLY[*]}\"");
    Outcome outcome = run_shell(formatted("scrawl help --bash > script && bash try %s", completions[_i][0]));
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome.out, completions[_i][1]);
}
END_TEST

START_TEST(a_failed_write_is_an_error) {
    Outcome closed = run_shell("scrawl --version >&-");
    assert_status(closed, 1);
    assert_contains(closed.err, "cannot write to standard output");
    if (access("/dev/full", W_OK) == 0)
        assert_status(run_shell("scrawl help --man > /dev/full"), 1);
}
END_TEST

START_TEST(help_spells_settings_as_flags_and_gives_the_presets_values) {
    const char *texts[] = {SCRAWL("help", "train").out, run_shell("scrawl help --man | tr -d '\\\\'").out,
                           SCRAWL("help", "--zsh").out};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_contains(texts[i], "auto follows --budget");
    assert_contains(texts[0], "channels at each position [96]");
    assert_contains(SCRAWL("help", "compare").out, "channels at each position [64]");
    assert_contains(SCRAWL("help", "sample").out, "samples for each prompt [1]");
}
END_TEST

START_TEST(the_reference_of_settings_is_current) {
    ck_assert_msg(
        strcmp(SCRAWL("help", "--settings").out, read_whole(project_path("docs/settings.md"), NULL)) == 0,
        "run: build/scrawl help --settings > docs/settings.md");
}
END_TEST

Suite *cli_help_suite(void) {
    Suite *suite = suite_create("cli_help");
    TCase *tests = tcase_create("help");
    tcase_add_loop_test(tests, each_command_has_help_with_an_example, 0, COUNT_OF(commands));
    tcase_add_test(tests, the_version_is_the_librarys);
    tcase_add_test(tests, every_setting_reaches_help_the_man_page_and_the_completions);
    tcase_add_loop_test(tests, bash_completes_commands_flags_and_values, 0, COUNT_OF(completions));
    tcase_add_test(tests, a_failed_write_is_an_error);
    tcase_add_test(tests, help_spells_settings_as_flags_and_gives_the_presets_values);
    tcase_add_test(tests, the_reference_of_settings_is_current);
    suite_add_tcase(suite, tests);
    return suite;
}
