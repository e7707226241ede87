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

static bool is_flag(const char *name) {
    return strcmp(name, "width") == 0 || strcmp(name, "output") == 0;
}

/* A message, and its spelling if that differs. */
static const char *const messages[][2] = {
    {"`width=8` is odd (see `width`); add `output=a b`.", "--width 8 is odd (see --width); add -o a b."},
    {"the preset's `width`, or the model's", "the preset's --width, or the model's"},
    {"run `iconv -l`, then `width`", "run `iconv -l`, then --width"},
    {"a`b.txt is short; lower `width`", "a`b.txt is short; lower --width"},
    {"`width=x.txt is short; lower `width`", "`width=x.txt is short; lower --width"},
    {"'tis.txt is short; lower `width`", "'tis.txt is short; lower --width"},
    {"`width` takes a number, not 'a `width` b'", "--width takes a number, not 'a `width` b'"},
    {"cannot open `width`.txt or runs/`width` or `width`/a"},
    {"`"},
};

START_TEST(settings_become_flags_and_a_users_text_stays) {
    Buffer text = {0};
    shell_flags(&text, messages[_i][0], is_flag);
    ck_assert_str_eq(text.data, messages[_i][messages[_i][1] != NULL]);
    buffer_free(&text);
}
END_TEST

Suite *base_shell_suite(void) {
    Suite *suite = suite_create("base_shell");
    TCase *tests = tcase_create("shell");
    tcase_add_test(tests, a_shell_reads_each_word_back_unchanged);
    tcase_add_loop_test(tests, settings_become_flags_and_a_users_text_stays, 0, COUNT_OF(messages));
    suite_add_tcase(suite, tests);
    return suite;
}
