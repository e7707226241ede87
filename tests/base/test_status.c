#include <check.h>
#include <string.h>

#include "base/buffer.h"
#include "base/status.h"

START_TEST(a_message_may_quote_the_one_it_replaces) {
    Error error;
    ck_assert_int_eq(FAIL(&error, SCRAWL_BAD_INPUT, "line %d", 3), SCRAWL_BAD_INPUT);
    error_set(&error, SCRAWL_IO_FAILED, "a.txt: %s", error.message);
    ck_assert_int_eq(error.status, SCRAWL_IO_FAILED);
    ck_assert_str_eq(error.message, "a.txt: line 3");
    ck_assert_int_eq(FAIL(NULL, SCRAWL_DIVERGED, "unheard"), SCRAWL_DIVERGED);
}
END_TEST

START_TEST(a_long_message_is_cut) {
    Error error;
    error_set(&error, SCRAWL_BAD_INPUT, "%5000d", 1);
    ck_assert_uint_eq(strlen(error.message), sizeof error.message - 1);
}
END_TEST

static void collect(void *buffer, const char *message) {
    buffer_puts(buffer, message);
}

START_TEST(notes_reach_a_listener_if_there_is_one) {
    Buffer heard = {0};
    note(NULL, "dropped");
    note(&(Notes){0}, "dropped");
    note(&(Notes){collect, &heard}, "skipped %d files", 2);
    ck_assert_str_eq(buffer_text(&heard), "skipped 2 files");
    buffer_free(&heard);
}
END_TEST

Suite *base_status_suite(void) {
    Suite *suite = suite_create("base_status");
    TCase *tests = tcase_create("status");
    tcase_add_test(tests, a_message_may_quote_the_one_it_replaces);
    tcase_add_test(tests, a_long_message_is_cut);
    tcase_add_test(tests, notes_reach_a_listener_if_there_is_one);
    suite_add_tcase(suite, tests);
    return suite;
}
