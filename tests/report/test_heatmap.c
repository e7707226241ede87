#include <math.h>

#include "report/heatmap.h"
#include "support/expect.h"
#include "support/files.h"

/* Draws 2 x 3 values. Shades go from @ (0) over _ (31) to ~ (62); tests/browser checks their colours. */
static void assert_cells(const float *values, HeatScale scale, const char *cells, const char *label) {
    Buffer page = {0};
    heatmap_write(&page, &(Heatmap){"map", "channel", "position", values, 2, 3, scale});
    assert_contains(page.data, ">channel<");
    assert_contains(page.data, ">position<");
    assert_contains(page.data, label);
    assert_contains(page.data, "width=\"3\" height=\"2\"");
    assert_contains(page.data, formatted("data-cells=\"%s\"", cells));
    assert_contains(page.data, "data-cells=\"~,},|,");
    buffer_free(&page);
}

START_TEST(shades_span_the_values) {
    assert_cells((float[]){1, 2, 3, NAN, 3, 1}, HEAT_RANGE, "@_~, ~@", ">3<");
}
END_TEST

START_TEST(a_diverging_scale_is_centred_on_zero) {
    assert_cells((float[]){0, -62, 4, 2, -2, 0}, HEAT_SIGNED, "_@a,`^_", ">62<");
}
END_TEST

START_TEST(probabilities_are_shaded_by_their_square_root) {
    assert_cells((float[]){1, 0, 0, 0.25F, 0.01F, 0}, HEAT_ATTENTION, "~,_F", ">0.25<");
}
END_TEST

START_TEST(equal_values_get_one_shade) {
    assert_cells((float[6]){0}, HEAT_RANGE, "@@@,@@@", ">0.5<");
}
END_TEST

Suite *report_heatmap_suite(void) {
    Suite *suite = suite_create("report_heatmap");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, shades_span_the_values);
    tcase_add_test(tests, a_diverging_scale_is_centred_on_zero);
    tcase_add_test(tests, probabilities_are_shaded_by_their_square_root);
    tcase_add_test(tests, equal_values_get_one_shade);
    suite_add_tcase(suite, tests);
    return suite;
}
