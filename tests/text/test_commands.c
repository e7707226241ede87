/* The reader as the program's users meet it. */
#include <stdio.h>

#include "store/examples.h"
#include "support/program.h"
#include "text/loading.h"

#define TINY " --layers 1 --heads 1 --width 16 --context 8 --batch 2 --steps 2 --threads 1 --quiet"

START_TEST(a_windows_file_in_a_pipe_gives_the_same_model_under_any_locale) {
    temp_text("clean", repeated("Früh 字😀\n", 30));
    temp_gzip("windows.gz", "wb", "\xef\xbb\xbf", 1);
    temp_gzip("windows.gz", "ab", "Fru\xcc\x88h 字😀\r\n", 30);
    assert_status(run_shell("LC_ALL=C.UTF-8 scrawl train clean -o a" TINY), 0);
    assert_status(run_shell("cat windows.gz | LC_ALL=C scrawl train - -o b" TINY), 0);
    Outcome a = run_shell("LC_ALL=C.UTF-8 scrawl sample a --seed 1 -n 60 --threads 1 --prompt Früh");
    Outcome b = run_shell("LC_ALL=C scrawl sample b --seed 1 -n 60 --threads 1 --prompt Fru\xcc\x88h");
    assert_contains(a.out, "😀");
    ck_assert_str_eq(a.out, b.out);
    a = run_shell("scrawl eval a clean --json --threads 1");
    b = run_shell("scrawl eval b windows.gz --json --threads 1");
    assert_contains(a.out, "loss");
    ck_assert_str_eq(a.out, b.out);
}
END_TEST

START_TEST(a_list_gives_as_many_whole_lines_as_asked_for) {
    temp_text("names", repeated("ann\nbob\ncleo\n", 30));
    assert_status(run_shell("scrawl train names --lines -o run" TINY), 0);
    Outcome sampled = run_shell("scrawl sample run --count 20 --seed 1 --threads 1");
    int lines = 0;
    for (const char *at = sampled.out; *at; at++)
        lines += *at == '\n';
    ck_assert_int_eq(lines, 20);
    assert_lacks(formatted("\n%s", sampled.out), "\n\n");
}
END_TEST

START_TEST(a_small_text_gets_a_smaller_context) {
    temp_text("small", "A text of one line is still a text.\n");
    Outcome trained =
        run_shell("scrawl train small -o run --layers 1 --heads 1 --width 16 --steps 1 --threads 1");
    assert_status(trained, 0);
    assert_contains(trained.err, "the text is small");
}
END_TEST

START_TEST(what_scrawl_wrote_in_a_folder_is_not_read_back_as_text) {
    const char *flags = _i ? TINY " --tokenizer byte" : TINY;
    temp_text("book", repeated("abc\n", 100));
    assert_status(run_shell("mkdir in && mv book in"), 0);
    assert_status(run_shell(formatted("scrawl train in -o in %s", flags)), 0);
    assert_status(run_shell(formatted("scrawl compare in -o in/study --seeds 1 %s", flags)), 0);
    assert_status(run_shell("scrawl inspect in --prompt abc -o in/page.html --threads 1"), 0);
    Outcome scored = run_shell("scrawl eval in in --threads 1");
    assert_contains(scored.out, "characters  399,");
    assert_contains(scored.err, "skipped in/study/results.csv: scrawl wrote it");
    assert_status(run_shell("scrawl train -o in --resume --steps 3"), 0);
    assert_lacks(run_shell("scrawl eval in in/page.html --threads 1").err, "skipped");
}
END_TEST

/* The first release stored no "run.preset", and skipped every subfolder that had a metrics.jsonl. */
START_TEST(an_old_run_goes_on_skipping_folders_with_metrics) {
    temp_text("in/book", repeated("abc\n", 100));
    assert_status(run_shell("scrawl train in -o run" TINY), 0);
    temp_text("in/theirs/metrics.jsonl", "{\"miles\": 3}\n");
    assert_contains(run_shell("scrawl train -o run --resume --steps 3").err, "the text has changed");
    const char *state = temp_path("run/state.safetensors");
    ck_assert_int_eq(rename(edited_copy(state, "\"run.preset\"", "\"unused\""), state), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 3"), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 4"), 0);
}
END_TEST

START_TEST(the_command_that_an_error_offers_repairs_a_stray_byte) {
    temp_text("FILE", formatted("%sit\x92s", repeated("“café”\n", 30)));
    Outcome refused = run_shell("scrawl train FILE -o run" TINY);
    assert_status(refused, 1);
    assert_contains(refused.err, "--encoding NAME");
    assert_contains(refused.err, "iconv -c");
    run_shell(strstr(refused.err, "iconv -c"));
    ck_assert_str_eq(read_back(temp_path("CLEAN"), (TextOptions){0}),
                     formatted("%sits", repeated("“café”\n", 30)));
}
END_TEST

START_TEST(standard_input_that_is_used_up_is_called_empty) {
    temp_text("book", repeated("abc\n", 100));
    Outcome twice = run_shell("scrawl train - --val - <book" TINY);
    assert_status(twice, 1);
    assert_contains(twice.err, "standard input is empty");
}
END_TEST

Suite *text_commands_suite(void) {
    Suite *suite = suite_create("text_commands");
    TCase *tests = tcase_create("commands");
    tcase_add_test(tests, a_windows_file_in_a_pipe_gives_the_same_model_under_any_locale);
    tcase_add_test(tests, a_list_gives_as_many_whole_lines_as_asked_for);
    tcase_add_test(tests, a_small_text_gets_a_smaller_context);
    tcase_add_test(tests, an_old_run_goes_on_skipping_folders_with_metrics);
    tcase_add_test(tests, the_command_that_an_error_offers_repairs_a_stray_byte);
    tcase_add_test(tests, standard_input_that_is_used_up_is_called_empty);
    tcase_add_loop_test(tests, what_scrawl_wrote_in_a_folder_is_not_read_back_as_text, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
