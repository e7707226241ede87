#include "base/shell.h"
#include "base/sizes.h"
#include "settings/settings.h"
#include "support/expect.h"
#include "support/files.h"

/* Applies "--name value --name value ...". */
static void apply(Settings *settings, const char *flags) {
    char *rest = formatted("%s", flags), *name;
    Error error;
    while ((name = strsep(&rest, " ")))
        assert_ok(settings_set(settings, name + 2, strsep(&rest, " "), &error), error);
}

static bool is_setting(const char *name) {
    return setting_find(name) != NULL;
}

static const struct {
    const char *flags, *cause, *remedy;
} senseless[] = {
    {"--width 130", "not divisible", "--width 132"},
    {"--width 65536 --heads 3", "not divisible", "--width 65535"},
    {"--heads 5", "not divisible", "--heads 4"},
    {"--width 100 --heads 6 --pos rope", "not divisible", "--heads 5"},
    {"--width 100 --pos rope", "odd head size of 25", "--width 104"},
    {"--global-tokens 2", "window", "--global-tokens 0"},
    {"--mixer linear --window 8", "--window 8", "--window 0"},
    {"--mixer linear --pos alibi", "--pos alibi", "--pos learned"},
    {"--mixer additive --pos relative", "--mixer additive", "--pos learned"},
    {"--mixer sgu --attention-scale 1", "scales", "--attention-scale auto"},
    {"--mixer additive --qk-norm on", "dot products", "--qk-norm off"},
    {"--mixer sgu --pos rope --qk-norm on --window 4 --global-tokens 1 --attention-scale 1", "--pos rope",
     "--pos learned --qk-norm off --window 0 --global-tokens 0 --attention-scale auto"},
    {"--residual off --zero-init on", "zeros", "--zero-init off"},
    {"--patience 3 --val-fraction 0", "validation", NULL},
    {"--tokenizer byte --encoding latin1", "unchanged", NULL},
    {"--batch 65536 --context 65536", "lower", NULL},
};

START_TEST(a_refusal_gives_the_reason_and_a_remedy_that_works) {
    Settings settings;
    settings_defaults(&settings);
    apply(&settings, senseless[_i].flags);
    Error error;
    ck_assert_int_eq(settings_check(&settings, &error), SCRAWL_BAD_USAGE);
    Buffer message = {0};
    shell_flags(&message, error.message, is_setting);
    assert_contains(message.data, senseless[_i].cause);
    if (senseless[_i].remedy) {
        assert_contains(message.data, senseless[_i].remedy);
        apply(&settings, senseless[_i].remedy);
        assert_ok(settings_check(&settings, &error), error);
    }
    buffer_free(&message);
}
END_TEST

static const char *const allowed[] = {
    "--pos rope --pos-scale 3",       "--mixer linear --pos rope --qk-norm on",
    "--window 999 --global-tokens 2", "--width 100",
    "--mixer sgu --heads 5",          "--patience 3 --val-fraction 0 --val other.txt",
    "--muon-lr 1 --cooldown 0",
};

START_TEST(a_setting_without_effect_is_allowed) {
    Settings settings;
    settings_defaults(&settings);
    apply(&settings, allowed[_i]);
    Error error;
    assert_ok(settings_check(&settings, &error), error);
}
END_TEST

START_TEST(a_field_that_was_assigned_is_checked_too) {
    Settings settings;
    settings_defaults(&settings);
    settings.heads = 0;
    ck_assert_int_eq(settings_check(&settings, NULL), SCRAWL_BAD_USAGE);
    settings.heads = 1;
    settings.pos = POS_NONE + 1;
    ck_assert_int_eq(settings_check(&settings, NULL), SCRAWL_BAD_USAGE);
}
END_TEST

Suite *settings_check_suite(void) {
    Suite *suite = suite_create("settings_check");
    TCase *tests = tcase_create("settings_check");
    tcase_add_loop_test(tests, a_refusal_gives_the_reason_and_a_remedy_that_works, 0, COUNT_OF(senseless));
    tcase_add_loop_test(tests, a_setting_without_effect_is_allowed, 0, COUNT_OF(allowed));
    tcase_add_test(tests, a_field_that_was_assigned_is_checked_too);
    suite_add_tcase(suite, tests);
    return suite;
}
