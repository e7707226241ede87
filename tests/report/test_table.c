#include "report/table.h"
#include "support/expect.h"

static Table example(void) {
    const char *cells[] = {"name", "n", "note", "é<b>", "100", "", "longer", "", "x"};
    Table table = {.columns = 3};
    for (int i = 0; i < 9; i++)
        table_add(&table, "%s", cells[i]);
    return table;
}

START_TEST(text_lines_up) {
    Buffer out = {0};
    Table table = example();
    table_write_text(&out, &table);
    ck_assert_str_eq(out.data, "name      n  note\n"
                               "é<b>    100\n"
                               "longer          x\n");
    buffer_free(&out);
}
END_TEST

START_TEST(cells_stay_text_in_a_page) {
    Buffer out = {0};
    Table table = example();
    table_write_html(&out, &table);
    assert_contains(out.data, "<th>note</th>\n<tr><td>é&lt;b&gt;</td>");
    buffer_free(&out);
}
END_TEST

Suite *report_table_suite(void) {
    Suite *suite = suite_create("report_table");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, text_lines_up);
    tcase_add_test(tests, cells_stay_text_in_a_page);
    suite_add_tcase(suite, tests);
    return suite;
}
