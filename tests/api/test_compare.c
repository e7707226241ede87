#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_error error;

/* Two variants on two seeds, of 10 steps each. */
static scrawl_status tiny_study(const char *folder, scrawl_study_callback callback, void *context,
                                scrawl_report **report) {
    scrawl_settings *settings;
    const char *preset =
        "layers = 1\nwidth = 16\nheads = 2\ncontext = 8\nbatch = 4\nsteps = 10\nthreads = 1\n";
    assert_ok(scrawl_settings_new(temp_text("tiny", preset), &settings, &error), error);
    const char *text = "";
    for (int i = 0; i < 400; i++)
        text = formatted("%s%d ", text, i);
    const char *path = temp_text("text.txt", text), *vary = "lr=0.01,0.02";
    scrawl_compare_options options = {.size = sizeof options,
                                      .paths = &path,
                                      .vary = &vary,
                                      .path_count = 1,
                                      .vary_count = 1,
                                      .seeds = 2,
                                      .folder = temp_path(folder),
                                      .callback = callback,
                                      .context = context};
    scrawl_status status = scrawl_compare(settings, &options, report, &error);
    scrawl_settings_free(settings);
    return status;
}

static int stop_in_the_third_run(void *context, const scrawl_study_progress *progress) {
    if (!progress->training || progress->run < 3 || progress->training->step < 5)
        return 0;
    ck_assert_int_eq(progress->runs, 4);
    ck_assert_str_eq(progress->name, "lr-0.01-seed-2");
    *(double *)context = progress->share;
    return 1;
}

static const char *verdict(const scrawl_report *report) {
    const char *json = report->json;
    assert_contains(json, "\"verdict\"");
    return formatted("%.*s", (int)(strstr(json, "\"variants\"") - json), json);
}

START_TEST(a_stopped_study_goes_on_to_the_same_verdict) {
    scrawl_report *stopped, *continued, *unbroken;
    double share = 0;
    ck_assert_int_eq(tiny_study("a", stop_in_the_third_run, &share, &stopped), SCRAWL_STOPPED);
    ck_assert_double_eq_tol(share, 2.5 / 4, 1e-12);
    ck_assert_str_eq(stopped->folder, temp_path("a"));
    ck_assert(!stopped->json[0] && !stopped->summary[0]);

    assert_ok(tiny_study("a", NULL, NULL, &continued), error);
    assert_ok(tiny_study("b", NULL, NULL, &unbroken), error);
    ck_assert_str_eq(verdict(continued), verdict(unbroken));
    assert_contains(continued->summary, "over 2 seeds).\n");
    ck_assert(path_exists(temp_path("a/results.csv")));
    scrawl_free(stopped);
    scrawl_free(continued);
    scrawl_free(unbroken);
}
END_TEST

START_TEST(bad_usage_is_named_without_flags) {
    const char *path = "unread.txt", *vary = "pos";
    const size_t size = sizeof(scrawl_compare_options);
    const struct {
        scrawl_compare_options options;
        const char *message;
    } cases[] = {
        {{.paths = &path, .path_count = 1}, "the size in `options` is 0"},
        {{.size = size}, "needs a text"},
        {{.size = size, .path_count = 1}, "`options->paths` is NULL"},
        {{.size = size, .paths = &path, .path_count = 1, .seeds = 101}, "`seeds` goes from 1 to 100"},
        {{.size = size, .paths = &path, .path_count = 1, .vary = &vary, .vary_count = 1}, "`vary` takes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        scrawl_report *report;
        ck_assert_int_eq(scrawl_compare(NULL, &cases[i].options, &report, &error), SCRAWL_BAD_USAGE);
        assert_contains(error.message, cases[i].message);
        ck_assert_ptr_null(report);
    }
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
