#include <stdlib.h>

#include "base/hub_name.h"
#include "support/expect.h"
#include "support/files.h"

static const char *folder_of_a_model(void) {
    Path folder;
    Error error;
    assert_ok(hub_folder("hf:an-owner/Model_1.5", &folder, &error), error);
    return formatted("%s", folder.text);
}

START_TEST(the_most_particular_variable_places_the_cache) {
    setenv("HOME", "/home/a", 1);
    setenv("XDG_CACHE_HOME", "/caches/", 1);
    setenv("SCRAWL_CACHE", "models", 1);
    ck_assert_str_eq(folder_of_a_model(), "models/an-owner/Model_1.5");
    setenv("SCRAWL_CACHE", "", 1);
    ck_assert_str_eq(folder_of_a_model(), "/caches/scrawl/an-owner/Model_1.5");
    unsetenv("XDG_CACHE_HOME");
    ck_assert_str_eq(folder_of_a_model(), "/home/a/.cache/scrawl/an-owner/Model_1.5");
    unsetenv("HOME");
    ck_assert_int_eq(hub_folder("hf:a/b", &(Path){0}, NULL), SCRAWL_IO_FAILED);
}
END_TEST

START_TEST(a_name_resolves_once_it_is_downloaded) {
    setenv("SCRAWL_CACHE", temp_path(""), 1);
    Path path;
    Error error;
    ck_assert_int_eq(hub_resolve("hf:a/b", &path, &error), SCRAWL_IO_FAILED);
    assert_contains(error.message, "has not been downloaded");
    const char *folder = temp_folder("a/b");
    assert_ok(hub_resolve("hf:a/b", &path, &error), error);
    ck_assert_str_eq(path.text, folder);
    assert_ok(hub_resolve("./hf:a/b", &path, &error), error);
    ck_assert_str_eq(path.text, "./hf:a/b");
}
END_TEST

Suite *base_hub_name_suite(void) {
    Suite *suite = suite_create("base_hub_name");
    TCase *tests = tcase_create("hub_name");
    tcase_add_test(tests, the_most_particular_variable_places_the_cache);
    tcase_add_test(tests, a_name_resolves_once_it_is_downloaded);
    suite_add_tcase(suite, tests);
    return suite;
}
