#include "base/sizes.h"
#include "report/escape.h"
#include "support/expect.h"

static const char *const HTML[][2] = {
    {"</script><b>", "&lt;/script&gt;&lt;b&gt;"},
    {"\"'&amp;", "&quot;&#39;&amp;amp;"},
    {"é 日本\t\n", "é 日本\t\n"},
    {"\x1b[0m\r\x7f", "␛[0m␍␡"},
    {"a\xff<\xe6\x97", "a\uFFFD&lt;\uFFFD\uFFFD"},
};

static const char *const CSV[][2] = {
    {"pos=rope", "pos=rope"},
    {"", ""},
    {"a,\"b\"\nc", "\"a,\"\"b\"\"\nc\""},
    {"=1+1", "\"'=1+1\""},
    {"  @SUM(A1)", "\"'  @SUM(A1)\""},
    {"-2+3", "\"'-2+3\""},
    {"+1", "\"'+1\""},
    {"a;=1+1", "\"a;=1+1\""},
};

START_TEST(html_stays_text) {
    Buffer out = {0};
    escape_html(&out, HTML[_i][0]);
    ck_assert_str_eq(buffer_text(&out), HTML[_i][1]);
    buffer_free(&out);
}
END_TEST

START_TEST(a_cell_stays_text) {
    Buffer out = {0};
    escape_csv(&out, CSV[_i][0]);
    ck_assert_str_eq(buffer_text(&out), CSV[_i][1]);
    buffer_free(&out);
}
END_TEST

Suite *report_escape_suite(void) {
    Suite *suite = suite_create("report_escape");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, html_stays_text, 0, COUNT_OF(HTML));
    tcase_add_loop_test(tests, a_cell_stays_text, 0, COUNT_OF(CSV));
    suite_add_tcase(suite, tests);
    return suite;
}
