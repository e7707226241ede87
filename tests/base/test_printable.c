#include "text/loading.h"

#include "base/json.h"
#include "base/printable.h"
#include "base/sizes.h"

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

/* ESC, U+009B, U+202E, and U+202C to end the override. */
#define UNSAFE "\x1b\xc2\x9b\xe2\x80\xae\xe2\x80\xac"
#define UNSAFE_SPELLED "\\x1b\\u009b\\u202e\\u202c"

static const char *const HTML[][2] = {
    {"</script><b>", "&lt;/script&gt;&lt;b&gt;"},
    {"\"'&amp;", "&quot;&#39;&amp;amp;"},
    {"é 日本\t\n", "é 日本\t\n"},
    {"\x1b[0m\r\x7f", "\\x1b[0m\\r\\x7f"},
    {"a\xff<\xe6\x97", "a\\xff&lt;\\xe6\\x97"},
    {UNSAFE "\xef\xbf\xbf", UNSAFE_SPELLED "\\uffff"},
};

static const char *const CSV[][2] = {
    {"pos=rope", "pos=rope"},
    {"", ""},
    {UNSAFE, UNSAFE_SPELLED},
    {"\r=1", "\\r=1"},
    {"a,\"b\"\nc", "\"a,\"\"b\"\"\nc\""},
    {"=1+1", "\"'=1+1\""},
    {"  @SUM(A1)", "\"'  @SUM(A1)\""},
    {"-2+3", "\"'-2+3\""},
    {"+1", "\"'+1\""},
    {"a;=1+1", "\"a;=1+1\""},
};

START_TEST(html_stays_text) {
    Buffer out = {0};
    printable_html(&out, HTML[_i][0]);
    ck_assert_str_eq(buffer_text(&out), HTML[_i][1]);
    buffer_free(&out);
}
END_TEST

START_TEST(a_cell_stays_text) {
    Buffer out = {0};
    printable_csv(&out, CSV[_i][0]);
    ck_assert_str_eq(buffer_text(&out), CSV[_i][1]);
    buffer_free(&out);
}
END_TEST

START_TEST(json_is_safe_to_show_and_keeps_its_values) {
    Buffer out = {0};
    json_write(&out, json_pack("{so}", UNSAFE, json_text("é\\\x7f\n\xff")), JSON_INDENT(1));
    ck_assert_str_eq(out.data, "{\n \"\\u001B\\u009b\\u202e\\u202c\": \"é\\\\\\u007f\\n\uFFFD\"\n}");
    json_t *back = json_loads(out.data, 0, NULL);
    ck_assert_pstr_eq(json_string_value(json_object_get(back, UNSAFE)), "é\\\x7f\n\uFFFD");
    json_decref(back);
    json_write(&out, NULL, 0);
    ck_assert(out.failed);
    buffer_free(&out);
}
END_TEST

Suite *base_printable_suite(void) {
    Suite *suite = suite_create("base_printable");
    TCase *tests = tcase_create("printable");
    tcase_add_test(tests, nothing_can_steer_the_terminal);
    tcase_add_test(tests, a_long_text_is_cut_between_characters);
    tcase_add_test(tests, a_passage_keeps_its_layout);
    tcase_add_loop_test(tests, html_stays_text, 0, COUNT_OF(HTML));
    tcase_add_loop_test(tests, a_cell_stays_text, 0, COUNT_OF(CSV));
    tcase_add_test(tests, json_is_safe_to_show_and_keeps_its_values);
    suite_add_tcase(suite, tests);
    return suite;
}
