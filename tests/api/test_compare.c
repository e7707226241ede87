#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_error error;

/* Two variants on two seeds, of 10 steps each. */
static scrawl_study *tiny_study(const char *folder) {
    scrawl_settings *settings;
    const char *preset =
        "layers = 1\nwidth = 16\nheads = 2\ncontext = 8\nbatch = 4\nsteps = 10\nthreads = 1\n";
    assert_ok(scrawl_settings_new(temp_text("tiny", preset), &settings, &error), error);
    const char *text = "";
    for (int i = 0; i < 400; i++)
        text = formatted("%s%d ", text, i);
    scrawl_study *study;
    assert_ok(scrawl_study_new(settings, NULL, &study, &error), error);
    scrawl_settings_free(settings);
    assert_ok(scrawl_study_add_text(study, temp_text("text.txt", text), &error), error);
    assert_ok(scrawl_study_vary(study, "lr=0.01,0.02", &error), error);
    assert_ok(scrawl_study_set_seeds(study, 2, &error), error);
    assert_ok(scrawl_study_set_folder(study, temp_path(folder), &error), error);
    assert_ok(scrawl_study_set_team(study, NULL, &error), error);
    return study;
}

static int stop_in_the_third_run(void *context, const scrawl_study_progress *progress) {
    if (!progress->training || progress->run < 3 || progress->training->step < 5)
        return 0;
    ck_assert_int_eq(progress->runs, 4);
    ck_assert_str_eq(progress->name, "lr-0.01-seed-2");
    *(double *)context = progress->share;
    return 1;
}

static const char *verdict(const scrawl_study *study) {
    const char *json = scrawl_study_json(study);
    assert_contains(json, "\"verdict\"");
    return formatted("%.*s", (int)(strstr(json, "\"variants\"") - json), json);
}

START_TEST(a_stopped_study_goes_on_to_the_same_verdict) {
    scrawl_study *stopped = tiny_study("a"), *continued = tiny_study("a"), *unbroken = tiny_study("b");
    double share = 0;
    ck_assert_int_eq(scrawl_study_run(stopped, stop_in_the_third_run, &share, NULL), SCRAWL_STOPPED);
    ck_assert_double_eq_tol(share, 2.5 / 4, 1e-12);
    ck_assert_str_eq(scrawl_study_folder(stopped), temp_path("a"));
    ck_assert(!scrawl_study_json(stopped) && !scrawl_study_summary(stopped));

    assert_ok(scrawl_study_run(continued, NULL, NULL, &error), error);
    assert_ok(scrawl_study_run(unbroken, NULL, NULL, &error), error);
    ck_assert_str_eq(verdict(continued), verdict(unbroken));
    assert_contains(scrawl_study_summary(continued), "over 2 seeds).\n");
    ck_assert(path_exists(temp_path("a/results.csv")));
    ck_assert_int_eq(scrawl_study_run(unbroken, NULL, NULL, NULL), SCRAWL_BAD_USAGE);
    scrawl_study_free(stopped);
    scrawl_study_free(continued);
    scrawl_study_free(unbroken);
}
END_TEST

START_TEST(bad_usage_is_named_without_flags) {
    scrawl_study *study;
    assert_ok(scrawl_study_new(NULL, NULL, &study, &error), error);
    ck_assert_int_eq(scrawl_study_set_seeds(study, 101, &error), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_study_add_text(study, NULL, &error), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_study_run(study, NULL, NULL, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "needs a text");
    assert_ok(scrawl_study_add_text(study, "unread.txt", &error), error);
    assert_ok(scrawl_study_vary(study, "pos", &error), error);
    ck_assert_int_eq(scrawl_study_run(study, NULL, NULL, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "`vary` takes");
    scrawl_study_free(study);
    ck_assert_int_eq(scrawl_study_vary(NULL, "pos=rope,none", NULL), SCRAWL_BAD_USAGE);
}
END_TEST

Suite *api_compare_suite(void) {
    Suite *suite = suite_create("api_compare");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, a_stopped_study_goes_on_to_the_same_verdict);
    tcase_add_test(tests, bad_usage_is_named_without_flags);
    suite_add_tcase(suite, tests);
    return suite;
}
