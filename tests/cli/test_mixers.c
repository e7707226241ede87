/* Every --mixer from the command line. */
#include "cli/tiny_run.h"
#include "support/program.h"

static const char *const mixers[] = {"linear", "additive", "sgu"};

/* What follows an "a" depends on the character before it, so only a working mixer can learn this. */
START_TEST(it_learns_from_context_samples_and_resumes) {
    const char *run = tiny_run(
        "abac",
        formatted("--mixer %s --steps 200 --lr 0.01 --weight-scale 0.2 --embedding-scale 0.5", mixers[_i]));
    Outcome sampled = SCRAWL("sample", run, "--prompt", "aba", "-n", "21", "--temperature", "0");
    assert_status(sampled, 0);
    assert_contains(sampled.out, "abacabacabacabacabacabac");
    Outcome resumed = SCRAWL("train", "-o", run, "--resume", "--steps", "210", "--json");
    assert_status(resumed, 0);
    ck_assert(number_in_json(resumed.out, "steps") == 210);
    ck_assert_double_lt(number_in_json(resumed.out, "val_loss"), 0.15); /* ln 2 / 2 = 0.35 without context */
}
END_TEST

#define TINY                                                                                                 \
    "--layers", "1", "--heads", "2", "--width", "8", "--context", "8", "--steps", "3", "--threads", "1"

static const char *small_text(void) {
    return temp_bytes("text.txt", read_whole(project_path("data/fables.txt"), NULL), 3000);
}

START_TEST(a_preset_gives_way_to_the_mixer_and_a_flag_does_not) {
    const char *text = small_text();
    Outcome trained = SCRAWL("train", text, "-o", "run", "--mixer", "sgu", TINY);
    assert_status(trained, 0);
    assert_contains(trained.err, "so this uses --pos learned");
    assert_status(SCRAWL("train", text, "-o", "run", "--mixer", "sgu", TINY, "--resume", "--steps", "5"), 0);
    Outcome refused = SCRAWL("train", text, "-o", "other", "--mixer", "sgu", "--pos", "rope", TINY);
    assert_status(refused, 2);
    assert_contains(refused.err, "--mixer sgu does not have");
    assert_status(SCRAWL("bench", "--mixer", "additive", TINY), 0);
}
END_TEST

START_TEST(mixers_are_compared_under_the_same_positions) {
    Outcome compared = SCRAWL("compare", small_text(), "-o", "study", "--preset", "default", "--vary",
                              "mixer=softmax,linear,additive,sgu", "--seeds", "1", "--json", TINY);
    assert_status(compared, 0);
    assert_contains(compared.out, "replaced in every run");
    int runs = 0;
    for (const char *at = compared.out; (at = strstr(at, "--pos learned")); at++)
        runs++;
    ck_assert_int_eq(runs, 4);
}
END_TEST

Suite *cli_mixers_suite(void) {
    Suite *suite = suite_create("cli_mixers");
    TCase *tests = tcase_create("mixers");
    tcase_add_loop_test(tests, it_learns_from_context_samples_and_resumes, 0, 3);
    tcase_add_test(tests, a_preset_gives_way_to_the_mixer_and_a_flag_does_not);
    tcase_add_test(tests, mixers_are_compared_under_the_same_positions);
    suite_add_tcase(suite, tests);
    return suite;
}
