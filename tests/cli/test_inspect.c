#include <jansson.h>

#include "base/sizes.h"
#include "support/program.h"

/* Trains "run", with a context of 16, on digits and a few odd characters. */
static void train(const char *flags) {
    assert_status(
        run_shell(formatted("{ seq 400; printf '\\033[2J<é'; } >a.txt && scrawl train a.txt -o run "
                            "--preset classic --layers 2 --heads 2 --width 8 --context 16 --steps 2 "
                            "--threads 1 %s",
                            flags)),
        0);
}

static double number_in(Outcome outcome, const char *key) {
    assert_status(outcome, 0);
    json_t *object = json_loads(outcome.out, 0, NULL);
    ck_assert_msg(json_is_number(json_object_get(object, key)), "no %s in %.500s", key, outcome.out);
    double number = json_number_value(json_object_get(object, key));
    json_decref(object);
    return number;
}

START_TEST(the_loss_is_the_one_that_eval_gives) {
    train("");
    temp_text("prompt.txt", "10\n11\n12\n13");
    ck_assert_double_eq_tol(
        number_in(SCRAWL("inspect", "run", "--prompt", "10\n11\n12\n13", "--json"), "loss"),
        number_in(SCRAWL("eval", "run", "prompt.txt", "--json"), "loss"), 1e-6);
}
END_TEST

START_TEST(pages_without_a_name_do_not_replace_each_other) {
    train("");
    assert_contains(SCRAWL("inspect", "run", "--prompt", "1").out, "wrote inspect-1.html");
    assert_contains(SCRAWL("inspect", "run", "--prompt", "12", "--layer", "1", "--head", "0").out,
                    "inspect-2.html");
    assert_lacks(read_whole(temp_path("inspect-1.html"), NULL), "nan");
    assert_contains(read_whole(temp_path("inspect-2.html"), NULL), "Step by step: layer 1, head 0");
}
END_TEST

START_TEST(a_prompt_beyond_the_context_is_cut_openly_or_given_more) {
    train("--pos rope");
    Outcome cut = SCRAWL("inspect", "run", "--prompt", "01234567890123456789", "-o", "a.html", "--json");
    ck_assert_double_eq(number_in(cut, "left_out"), 4);
    assert_contains(cut.err, "A larger --context");
    assert_contains(read_whole(temp_path("a.html"), NULL), "only the last 16. A larger --context");
    Outcome whole = SCRAWL("inspect", "run", "--prompt", "01234567890123456789", "--context", "32", "--json");
    ck_assert_double_eq(number_in(whole, "characters"), 20);
}
END_TEST

START_TEST(bytes_and_controls_are_spelled_out) {
    train("--tokenizer byte");
    assert_status(SCRAWL("inspect", "run", "--prompt", "\033<é", "-o", "a.html"), 0);
    const char *page = read_whole(temp_path("a.html"), NULL);
    assert_contains(page, "<kbd>\\x1b</kbd>");
    assert_contains(page, "<kbd>&lt;</kbd>");
    assert_contains(page, "<kbd>\\xc3</kbd>");
}
END_TEST

static const char *const OTHER_MIXERS[] = {"--mixer linear", "--mixer additive", "--mixer sgu"};

START_TEST(another_mixer_gets_what_applies_and_the_reason_for_the_rest) {
    train(OTHER_MIXERS[_i]);
    ck_assert_double_gt(
        number_in(SCRAWL("inspect", "run", "--prompt", "123", "-o", "a.html", "--json"), "loss"), 0);
    const char *page = read_whole(temp_path("a.html"), NULL);
    assert_contains(page, "id=\"predictions\"");
    assert_contains(page, "another --mixer");
    assert_lacks(page, "id=\"maps\"");
    assert_status(SCRAWL("inspect", "run", "--prompt", "123", "--head", "0"), 2);
}
END_TEST

START_TEST(bad_requests_are_refused_and_write_nothing) {
    static const char *const REFUSALS[][2] = {
        {"run", "--prompt"},
        {"run --prompt ''", "empty"},
        {"run --prompt 1z", "'z'"},
        {"run --prompt 1 --layer 2", "--layer goes from 0 to 1"},
        {"run --prompt 1 --head 2", "--head from 0 to 1"},
        {"run --prompt 1 --context 17", "learned"},
        {"run --prompt 1 -o a.txt", "is not a page"},
        {"run --prompt 1 -o run", "name of a file"},
        {"run --prompt 1 -o a.txt/a.html", "cannot make the folder a.txt"},
        {"gone --prompt 1", "gone"},
    };
    train("");
    const char *before = run_shell("cksum a.txt run/*; ls -A").out;
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++) {
        Outcome refused = run_shell(formatted("scrawl inspect %s", REFUSALS[i][0]));
        assert_contains(refused.err, REFUSALS[i][1]);
        ck_assert(refused.status == 1 || refused.status == 2);
    }
    ck_assert_str_eq(run_shell("cksum a.txt run/*; ls -A").out, before);
}
END_TEST

START_TEST(it_takes_p_as_sample_does_and_makes_the_folder_as_export_does) {
    train("");
    assert_status(SCRAWL("inspect", "run", "-p", "12", "-o", "new/pages/a.html"), 0);
    assert_contains(read_whole(temp_path("new/pages/a.html"), NULL), "id=\"maps\"");
}
END_TEST

Suite *cli_inspect_suite(void) {
    Suite *suite = suite_create("cli_inspect");
    TCase *tests = tcase_create("inspect");
    tcase_add_test(tests, the_loss_is_the_one_that_eval_gives);
    tcase_add_test(tests, pages_without_a_name_do_not_replace_each_other);
    tcase_add_test(tests, a_prompt_beyond_the_context_is_cut_openly_or_given_more);
    tcase_add_test(tests, bytes_and_controls_are_spelled_out);
    tcase_add_loop_test(tests, another_mixer_gets_what_applies_and_the_reason_for_the_rest, 0,
                        COUNT_OF(OTHER_MIXERS));
    tcase_add_test(tests, bad_requests_are_refused_and_write_nothing);
    tcase_add_test(tests, it_takes_p_as_sample_does_and_makes_the_folder_as_export_does);
    suite_add_tcase(suite, tests);
    return suite;
}
