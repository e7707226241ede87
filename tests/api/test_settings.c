#include "scrawl.h"
#include "support/expect.h"

START_TEST(values_go_in_and_come_out_as_text) {
    scrawl_settings *settings;
    scrawl_error error;
    char value[4];
    assert_ok(scrawl_settings_new("classic", &settings, &error), error);
    assert_ok(scrawl_settings_set(settings, "time", "5m", &error), error);
    assert_ok(scrawl_settings_get(settings, "time", value, sizeof value, &error), error);
    ck_assert_str_eq(value, "300");
    ck_assert_int_eq(scrawl_settings_get(settings, "steps", value, sizeof value, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "5 bytes");
    ck_assert_int_eq(scrawl_settings_get(settings, "colour", value, sizeof value, NULL), SCRAWL_BAD_USAGE);
    scrawl_settings_free(settings);

    ck_assert_int_eq(scrawl_settings_new("nameless", &settings, NULL), SCRAWL_BAD_USAGE);
    ck_assert_ptr_null(settings);
}
END_TEST

Suite *api_settings_suite(void) {
    Suite *suite = suite_create("api_settings");
    TCase *tests = tcase_create("settings");
    tcase_add_test(tests, values_go_in_and_come_out_as_text);
    suite_add_tcase(suite, tests);
    return suite;
}
