#include "base/sizes.h"
#include "settings/presets.h"
#include "support/expect.h"
#include "support/files.h"

static Settings loaded(const char *name) {
    Settings settings;
    Error error;
    assert_ok(presets_load(name, &settings, &error), error);
    return settings;
}

static void assert_same(Settings a, Settings b) {
    for (int i = 0; setting_at(i); i++)
        ck_assert_msg(setting_equal(setting_at(i), &a, &b), "%s differs", setting_at(i)->name);
}

START_TEST(each_built_in_preset_is_its_file_and_makes_sense) {
    int count = 0;
    for (; scrawl_preset_at(count); count++) {
        Settings settings = loaded(scrawl_preset_at(count));
        Error error;
        assert_ok(settings_check(&settings, &error), error);
        ck_assert(!memchr(settings.origins, FROM_CALLER, MAX_SETTINGS) &&
                  !memchr(settings.origins, FROM_FILE, MAX_SETTINGS) && settings.preset_named);
        assert_same(settings, loaded(project_path(formatted("models/%s.conf", scrawl_preset_at(count)))));
    }
    ck_assert_int_ge(count, 4);
}
END_TEST

START_TEST(classic_is_the_table_and_no_name_is_default) {
    Settings table;
    settings_defaults(&table);
    assert_same(table, loaded("classic"));
    assert_same(loaded(NULL), loaded("default"));
    ck_assert(!loaded(NULL).preset_named);
}
END_TEST

START_TEST(a_file_may_come_from_any_editor) {
    Settings settings =
        loaded(temp_text("mine", "\xEF\xBB\xBF# mine\r\n\r\n\tlayers=7 # deep\rval = a#b.txt\nlr = 2e-3"));
    ck_assert(settings.layers == 7 && settings.lr == 2e-3 && settings.width == 128);
    ck_assert_str_eq(settings.val, "a#b.txt");
}
END_TEST

START_TEST(a_file_may_build_on_a_built_in_preset) {
    Settings expected = loaded("quick");
    expected.layers = 77;
    assert_same(loaded(temp_text("mine", "preset = quick\nlayers = 77\n")), expected);
}
END_TEST

static const char *const bad_files[][2] = {
    {"\r\n\r\nlaers = 2", "mine, line 3: unknown setting 'laers'; did you mean layers?"},
    {"temperature = 1", "line 1: `temperature` does not apply here"},
    {"layers 2", "line 1: expected 'key = value'"},
    {"layers =", "whole number"},
    {"layers = 2\nlayers = 3", "line 2: layers is set twice"},
    {"layers = 2\npreset = quick", "before every other key"},
    {"preset = ./mine", "no preset is named"},
};

START_TEST(a_bad_line_is_named_and_changes_nothing) {
    Settings settings = {.layers = 9};
    Error error;
    const char *text = bad_files[_i][0];
    ck_assert_int_eq(presets_parse(text, strlen(text), "mine", &settings, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, bad_files[_i][1]);
    ck_assert_int_eq(settings.layers, 9);
}
END_TEST

START_TEST(what_is_no_preset_is_refused) {
    Settings settings;
    Error error;
    ck_assert_int_eq(presets_load("quik", &settings, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "did you mean quick?");
    ck_assert_int_eq(presets_load(temp_path("absent.conf"), &settings, &error), SCRAWL_IO_FAILED);
    ck_assert_int_eq(presets_load(temp_bytes("wide", "l\0a\0", 4), &settings, &error), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(presets_load(temp_text("long", formatted("%5000s", "x")), &settings, &error),
                     SCRAWL_BAD_USAGE);
}
END_TEST

START_TEST(flags_name_the_nearest_preset_and_what_differs_or_was_given) {
    Settings settings = loaded("classic");
    settings.lr = 0.25;
    settings_set(&settings, "context", "64", NULL);
    settings_set(&settings, "time", "5m", NULL);
    settings_set(&settings, "val", "my file", NULL);
    Buffer flags = {0};
    presets_write_flags(&settings, &flags);
    ck_assert_str_eq(flags.data, " --preset classic --context 64 --lr 0.25 --val 'my file'");
    buffer_free(&flags);

    settings = loaded("quick");
    presets_write_flags(&settings, &flags);
    ck_assert_str_eq(flags.data, " --preset quick");
    buffer_free(&flags);
}
END_TEST

Suite *settings_presets_suite(void) {
    Suite *suite = suite_create("settings_presets");
    TCase *tests = tcase_create("presets");
    tcase_add_test(tests, each_built_in_preset_is_its_file_and_makes_sense);
    tcase_add_test(tests, classic_is_the_table_and_no_name_is_default);
    tcase_add_test(tests, a_file_may_come_from_any_editor);
    tcase_add_test(tests, a_file_may_build_on_a_built_in_preset);
    tcase_add_loop_test(tests, a_bad_line_is_named_and_changes_nothing, 0, COUNT_OF(bad_files));
    tcase_add_test(tests, what_is_no_preset_is_refused);
    tcase_add_test(tests, flags_name_the_nearest_preset_and_what_differs_or_was_given);
    suite_add_tcase(suite, tests);
    return suite;
}
