#include "base/shell.h"
#include "base/sizes.h"
#include "support/program.h"

START_TEST(a_shell_reads_each_word_back_unchanged) {
    const char *words[] = {
        "plain/a-b_1.txt", "", "two words", "it's", "$HOME", "a\\b\"c", "*", "~", "#", "a\nb", "é"};
    Buffer command = {0}, expected = {0};
    buffer_puts(&command, "printf '<%s>'");
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        shell_word(&command, words[i]);
        buffer_printf(&expected, "<%s>", words[i]);
    }
    assert_contains(command.data, " plain/a-b_1.txt ");
    ck_assert_str_eq(run_shell(command.data).out, expected.data);
    buffer_free(&command);
    buffer_free(&expected);
}
END_TEST

Suite *base_shell_suite(void) {
    Suite *suite = suite_create("base_shell");
    TCase *tests = tcase_create("shell");
    tcase_add_test(tests, a_shell_reads_each_word_back_unchanged);
    suite_add_tcase(suite, tests);
    return suite;
}
