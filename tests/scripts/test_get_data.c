#include "support/program.h"

/* The first example of FIPS 180-2. */
static const char SHA256_OF_ABC[] = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/* `checksum` may be NULL, for that of tiny Shakespeare. */
static Outcome get_data(const char *source, const char *checksum) {
    const char *url = formatted("file://%s", source);
    return process_finish(
        process_start((Launch){0}, WORDS(project_path("scripts/get-data"), "my data/a.txt", url, checksum)));
}

static void assert_nothing_kept(Outcome outcome, const char *message) {
    assert_status(outcome, 1);
    assert_contains(outcome.err, message);
    ck_assert_str_eq(run_shell("ls -A 'my data'").out, "");
}

START_TEST(a_download_with_the_right_checksum_is_kept_and_not_repeated) {
    assert_status(get_data(temp_text("source", "abc"), SHA256_OF_ABC), 0);
    ck_assert_str_eq(read_whole(temp_path("my data/a.txt"), NULL), "abc");
    assert_status(get_data(temp_path("gone"), SHA256_OF_ABC), 0);
}
END_TEST

START_TEST(a_wrong_or_failed_download_leaves_nothing) {
    assert_nothing_kept(get_data(temp_text("source", "abc"), NULL), SHA256_OF_ABC);
    assert_nothing_kept(get_data(temp_path("gone"), NULL), "could not download");
}
END_TEST

START_TEST(another_file_of_that_name_is_left_alone) {
    const char *mine = temp_text("my data/a.txt", "mine");
    assert_status(get_data(temp_text("source", "abc"), SHA256_OF_ABC), 1);
    ck_assert_str_eq(read_whole(mine, NULL), "mine");
}
END_TEST

Suite *scripts_get_data_suite(void) {
    Suite *suite = suite_create("scripts_get_data");
    TCase *tests = tcase_create("get_data");
    tcase_add_test(tests, a_download_with_the_right_checksum_is_kept_and_not_repeated);
    tcase_add_test(tests, a_wrong_or_failed_download_leaves_nothing);
    tcase_add_test(tests, another_file_of_that_name_is_left_alone);
    suite_add_tcase(suite, tests);
    return suite;
}
