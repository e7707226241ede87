#include "text/loading.h"

#include "base/printable.h"

START_TEST(nothing_can_steer_the_terminal) {
    char direction[SYMBOL_MAX_BYTES + 1] = {0};
    symbol_spell(0x202e, false, direction);
    const char *text = formatted("é字\x1b[2J\r\n\t\x7f\xc2\x9b\xff%s", direction);
    Printable shown = printable(text);
    ck_assert_str_eq(shown.text, "é字\\x1b[2J\\r\\n\\t\\x7f\\u009b\\xff\\u202e");
}
END_TEST

START_TEST(a_long_text_is_cut_between_characters) {
    Printable shown = printable(repeated("字", 500));
    ck_assert_str_eq(shown.text, formatted("%s...", repeated("字", 132)));
}
END_TEST

START_TEST(a_passage_keeps_its_layout) {
    Buffer shown = {0};
    printable_append(&shown, "a\n\tb\0\r", 6);
    ck_assert_str_eq(shown.data, "a\n\tb\\x00\\r");
    buffer_free(&shown);
}
END_TEST

Suite *base_printable_suite(void) {
    Suite *suite = suite_create("base_printable");
    TCase *tests = tcase_create("printable");
    tcase_add_test(tests, nothing_can_steer_the_terminal);
    tcase_add_test(tests, a_long_text_is_cut_between_characters);
    tcase_add_test(tests, a_passage_keeps_its_layout);
    suite_add_tcase(suite, tests);
    return suite;
}
