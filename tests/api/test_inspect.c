#include "cli/tiny_run.h"
#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_model *model;
static scrawl_report *report;
static scrawl_error error;
static const char *last_note;

static void keep_note(void *context, const char *message) {
    (void)context;
    last_note = formatted("%s", message);
}

static void set_up(void) {
    assert_ok(scrawl_model_load(tiny_run("abcd", "--pos rope"), &model, &error), error);
}

static void tear_down(void) {
    scrawl_free(report);
    scrawl_model_free(model);
}

START_TEST(the_loss_is_the_score_and_a_page_is_optional) {
    scrawl_score score;
    assert_ok(scrawl_score_string(model, "abdca", NULL, NULL, &score, &error), error);
    assert_ok(scrawl_inspect(model, "abdca", NULL, NULL, &report, &error), error);
    ck_assert_double_eq_tol(number_in_json(report->json, "loss"), score.loss, 1e-6);
    assert_contains(report->json, "\"page\": null");
    assert_contains(report->summary, formatted("5 characters, with a loss of %.4f", score.loss));

    scrawl_free(report);
    scrawl_inspect_options options = {sizeof options,      -1,         -1,
                                      temp_path("a.html"), "my model", {keep_note, NULL}};
    assert_ok(scrawl_inspect(model, "abcdabcdabcd", NULL, &options, &report, &error), error);
    assert_contains(read_whole(temp_path("a.html"), NULL), ">my model<");
    ck_assert_double_eq(number_in_json(report->json, "left_out"), 4);
    assert_contains(last_note, "A larger `context`");
}
END_TEST

START_TEST(a_failure_leaves_no_result) {
    scrawl_inspect_options options = {.size = sizeof options, .layer = -2};
    ck_assert_int_eq(scrawl_inspect(model, "ab", NULL, &options, &report, NULL), SCRAWL_BAD_USAGE);
    options.layer = 1;
    ck_assert_int_eq(scrawl_inspect(model, "ab", NULL, &options, &report, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "`layer` goes from 0 to 0");
    ck_assert_ptr_null(report);
    options = (scrawl_inspect_options){.size = sizeof options + 8};
    ck_assert_int_eq(scrawl_inspect(model, "ab", NULL, &options, &report, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "upgrade the library");
    ck_assert_int_eq(scrawl_inspect(NULL, "ab", NULL, NULL, &report, NULL), SCRAWL_BAD_USAGE);
}
END_TEST

Suite *api_inspect_suite(void) {
    Suite *suite = suite_create("api_inspect");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_loss_is_the_score_and_a_page_is_optional);
    tcase_add_test(tests, a_failure_leaves_no_result);
    suite_add_tcase(suite, tests);
    return suite;
}
