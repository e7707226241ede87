#include "base/sizes.h"
#include "support/program.h"

static const char *const wrong_usage[][2] = {
    {"", "usage: scrawl COMMAND"},
    {"smaple", "did you mean sample?"},
    {"generate m", "did you mean sample?"},
    {"Fine_Tune t", "scrawl train TEXT --init MODEL"},
    {"train t --learning-rate 1", "did you mean --lr?"},
    {"train t --n_embd=8", "did you mean --width?"},
    {"train t --epochs 3", "give --steps N or --time"},
    {"train t --model m", "did you mean --init?"},
    {"sample --model m", "name it without a flag\nusage: scrawl sample MODEL"},
    {"sample m --learning-rate 1", "scrawl sample --help"},
    {"sample m 'Alice was'", "put --prompt before"},
    {"inspect m -p x --weights first", "--weights takes best or last"},
    {"inspect m -p x --weights last", "needs a run's folder"},
    {"frobnicate", "scrawl --help"},
    {"--json eval", "expected a command"},
    {"bench --laers 2", "did you mean --layers?"},
    {"bench --layer=2", "did you mean --layers?"},
    {"bench -layers 2", "did you mean --layers?"},
    {"sample m --temp 1", "did you mean --temperature?"},
    {"sample m --layers 2", "scrawl sample --help"},
    {"sample m -z", "no flag -z"},
    {"sample m -n", "--length needs a value"},
    {"sample m --prompt --json", "--prompt needs a value"},
    {"sample m --json=1", "--json takes no value"},
    {"sample m --prompt two words", "unexpected argument 'words'; put a value with spaces in quotes"},
    {"sample m -i -p x", "drop --prompt"},
    {"eval m", "usage: scrawl eval MODEL TEXT"},
    {"bench --lr -1", "--lr takes a number of 0 or more"},
    {"bench --residual no", "on|off"},
    {"bench --residual=no", "--residual takes one of on|off, not 'no'"},
    {"train t --temperature 1", "no flag --temperature"},
    {"compare t --vary temperature=0,1", "--temperature does not apply here"},
    {"compare t --seeds 2.5", "--seeds takes a whole number"},
    {"bench --preset quik", "did you mean quick?"},
    {"bench --preset classic --width 130", "not divisible"},
};

START_TEST(wrong_usage_is_explained_with_status_2) {
    Outcome outcome = run_shell(formatted("scrawl %s", wrong_usage[_i][0]));
    assert_status(outcome, 2);
    assert_contains(outcome.err, wrong_usage[_i][1]);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

START_TEST(flags_override_a_preset_in_any_order) {
    temp_text("mine.conf", "width = 9\nheads = 4\n");
    assert_contains(SCRAWL("bench", "--preset", "mine.conf").err, "--width 9 is not divisible by --heads 4");
    assert_contains(SCRAWL("bench", "--heads", "5", "--preset", "mine.conf").err,
                    "9 is not divisible by --heads 5");
    assert_contains(SCRAWL("bench", "--preset=mine.conf", "--heads=5").err,
                    "9 is not divisible by --heads 5");
}
END_TEST

/* The model is the first operand, and the message about its absence shows which word that was. */
static const char *const first_operands[][2] = {
    {"--keep-boilerplate a.model b.txt", "a.model"},    {"--keep-boilerplate off a.model b.txt", "a.model"},
    {"--keep-boilerplate=on a.model b.txt", "a.model"}, {"--keep-boilerplate empty b.txt", "empty"},
    {"--keep-boilerplate absent b.txt", "absent"},      {"-qq -- --a.model b.txt", "--a.model"},
};

START_TEST(a_switch_leaves_a_file_to_the_operands) {
    temp_text("empty", "");
    Outcome outcome = run_shell(formatted("scrawl eval %s", first_operands[_i][0]));
    assert_status(outcome, 1);
    assert_contains(outcome.err, first_operands[_i][1]);
}
END_TEST

START_TEST(a_message_cannot_steer_the_terminal) {
    Outcome outcome = SCRAWL("bench", "--pos", "\x1b[2J\xff");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "'\\x1b[2J\\xff'");
}
END_TEST

START_TEST(a_file_may_be_named_like_an_answer) {
    temp_text("no", "ab\nba\nabba\nbaab\n");
    Outcome outcome = SCRAWL("train", "--lines", "no", "--preset", "quick", "--steps", "1", "--threads", "1");
    assert_status(outcome, 0);
    assert_contains(outcome.err, "--lines takes on|off, so it is on, and 'no' is taken for a file");
}
END_TEST

Suite *cli_parse_suite(void) {
    Suite *suite = suite_create("cli_parse");
    TCase *tests = tcase_create("parse");
    tcase_add_loop_test(tests, wrong_usage_is_explained_with_status_2, 0, COUNT_OF(wrong_usage));
    tcase_add_test(tests, flags_override_a_preset_in_any_order);
    tcase_add_loop_test(tests, a_switch_leaves_a_file_to_the_operands, 0, COUNT_OF(first_operands));
    tcase_add_test(tests, a_message_cannot_steer_the_terminal);
    tcase_add_test(tests, a_file_may_be_named_like_an_answer);
    suite_add_tcase(suite, tests);
    return suite;
}
