/* A value in a preset file acts as the same flag would. */
#include "base/sizes.h"
#include "support/program.h"

/* Lines of a file, on a text so small that a preset's context, dropout and steps are all adapted. Beside
 * them are flags that both runs get, and a setting that the model must end up with. */
static const struct {
    const char *lines, *flags, *expected;
} cases[] = {
    {"context = 64\nsteps = 2", "", "\"context\": 64,"},
    {"steps = 2", "", "\"context\": 32,"},
    {"dropout = 0\nsteps = 4", "", "\"dropout\": 0,"},
    {"steps = 3", "--time 1h", "\"steps\": 3,"},
    {"steps = 3\ntime = 1h", "", "\"steps\": 3,"},
    {"time = 1h", "--steps 3", "\"steps\": 3,"},
    {"mixer = sgu\nsteps = 2", "", "\"pos\": \"learned\","},
    {"mixer = linear\npos = none\nsteps = 2", "", "\"pos\": \"none\","},
    {"lines = on\nsteps = 2", "", "\"lines\": true,"},
};

/* Trains into the folder "file" with the lines in a preset file, and into "flags" with them as flags. */
static void train_both_ways(const char *lines, const char *flags, Outcome *from_file, Outcome *from_flags) {
    temp_text("lines", formatted("%s\n", lines));
    run_shell("seq 120 > text.txt; { echo 'preset = quick'; cat lines; } > mine.conf");
    const char *train = formatted("scrawl train text.txt --quiet --threads 1 %s", flags);
    *from_file = run_shell(formatted("%s -o file --preset mine.conf", train));
    *from_flags = run_shell(formatted("%s -o flags --preset quick $(sed 's/^/--/; s/ = /=/' lines)", train));
}

START_TEST(a_file_and_flags_train_the_same_model) {
    Outcome from_file, from_flags;
    train_both_ways(cases[_i].lines, cases[_i].flags, &from_file, &from_flags);
    assert_status(from_file, 0);
    ck_assert_str_eq(from_file.err, from_flags.err);
    ck_assert(same_content(temp_path("file/model.safetensors"), temp_path("flags/model.safetensors")));
    assert_contains(SCRAWL("info", "file", "--json").out, cases[_i].expected);
}
END_TEST

START_TEST(a_file_and_flags_are_refused_alike) {
    Outcome from_file, from_flags;
    train_both_ways("mixer = sgu\npos = rope", "", &from_file, &from_flags);
    assert_status(from_file, 2);
    assert_contains(from_file.err, "--pos rope");
    ck_assert_str_eq(from_file.err, from_flags.err);
}
END_TEST

START_TEST(a_flag_wins_a_clash_with_a_file) {
    Outcome from_file, from_flags;
    train_both_ways("pos = rope", "--mixer sgu --steps 1", &from_file, &from_flags);
    assert_status(from_file, 0);
    assert_contains(from_file.err, "so this uses --pos learned");
    assert_status(from_flags, 2);
}
END_TEST

Suite *cli_preset_file_suite(void) {
    Suite *suite = suite_create("cli_preset_file");
    TCase *tests = tcase_create("preset_file");
    tcase_add_loop_test(tests, a_file_and_flags_train_the_same_model, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_file_and_flags_are_refused_alike);
    tcase_add_test(tests, a_flag_wins_a_clash_with_a_file);
    suite_add_tcase(suite, tests);
    return suite;
}
