#include "cli/tiny_run.h"
#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_model *model;
static scrawl_inspection *inspection;
static scrawl_error error;
static const char *last_note;

static void keep_note(void *context, const char *message) {
    (void)context;
    last_note = formatted("%s", message);
}

static void set_up(void) {
    assert_ok(scrawl_model_load(tiny_run("abcd", "--pos rope"), &model, &error), error);
    assert_ok(scrawl_inspection_new(NULL, &(scrawl_notes){keep_note, NULL}, &inspection, &error), error);
}

static void tear_down(void) {
    scrawl_inspection_free(inspection);
    scrawl_model_free(model);
}

START_TEST(the_loss_is_the_score_and_a_page_is_optional) {
    scrawl_score score;
    assert_ok(scrawl_score_string(model, "abdca", NULL, NULL, &score, &error), error);
    assert_ok(scrawl_inspection_run(inspection, model, "abdca", &error), error);
    ck_assert_double_eq_tol(number_in_json(scrawl_inspection_json(inspection), "loss"), score.loss, 1e-6);
    assert_contains(scrawl_inspection_json(inspection), "\"page\": null");
    assert_contains(scrawl_inspection_summary(inspection),
                    formatted("5 characters, with a loss of %.4f", score.loss));

    assert_ok(scrawl_inspection_set_page(inspection, temp_path("a.html"), "my model", &error), error);
    assert_ok(scrawl_inspection_run(inspection, model, "abcdabcdabcd", &error), error);
    assert_contains(read_whole(temp_path("a.html"), NULL), ">my model<");
    ck_assert_double_eq(number_in_json(scrawl_inspection_json(inspection), "left_out"), 4);
    assert_contains(last_note, "A larger `context`");
}
END_TEST

START_TEST(a_failure_leaves_no_result) {
    assert_ok(scrawl_inspection_run(inspection, model, "ab", &error), error);
    ck_assert_int_eq(scrawl_inspection_set_head(inspection, -2, 0, NULL), SCRAWL_BAD_USAGE);
    assert_ok(scrawl_inspection_set_head(inspection, 1, -1, &error), error);
    ck_assert_int_eq(scrawl_inspection_run(inspection, model, "ab", &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "`layer` goes from 0 to 0");
    ck_assert(!scrawl_inspection_json(inspection) && !scrawl_inspection_summary(inspection));
    ck_assert_int_eq(scrawl_inspection_run(inspection, NULL, "ab", NULL), SCRAWL_BAD_USAGE);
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
