/* Without a legend the frame spans x from 62 to 422, and y from 228 up to 8. */
#include <math.h>

#include "base/sizes.h"
#include "report/chart.h"
#include "support/expect.h"
#include "support/files.h"

/* Four points, at steps 0, 100, 200 and 300. */
#define BY_STEPS(a, b, c, d)                                                                                 \
    .count = 4, .points = (Point[]) {                                                                        \
        {.y = (a)}, {.x = 100, .y = (b)}, {.x = 200, .y = (c)}, {                                            \
            .x = 300, .y = (d)                                                                               \
        }                                                                                                    \
    }

static const char *drawn(Chart chart, Series series) {
    chart.title = "<title>";
    chart.x_label = "across";
    chart.y_label = "up & down";
    chart.series = &series;
    chart.series_count = 1;
    Buffer svg = {0};
    chart_write(&svg, &chart);
    const char *text = formatted("%s", buffer_text(&svg));
    buffer_free(&svg);
    return text;
}

START_TEST(points_land_where_the_axes_say) {
    const char *svg = drawn((Chart){0}, (Series){BY_STEPS(4, 2, 1, 0)});
    assert_contains(svg, "M62.0 8.0L182.0 118.0L302.0 173.0L422.0 228.0");
    assert_contains(svg, "x=\"182.0\" y=\"246.0\" text-anchor=\"middle\">100<");
    assert_contains(svg, "y=\"122.0\" text-anchor=\"end\">2<");
    assert_contains(svg, ">across<");
    assert_contains(svg, ">up &amp; down<");
    assert_lacks(svg, "<title>");
}
END_TEST

START_TEST(doublings_are_evenly_spaced) {
    const char *svg = drawn(
        (Chart){.doubling_x = true},
        (Series){.count = 4,
                 .points = (Point[]){{.x = 48, .y = 4}, {.x = 96, .y = 2}, {.x = 192, .y = 1}, {.x = 384}}});
    assert_contains(svg, "M62.0 8.0L182.0 118.0L302.0 173.0L422.0 228.0");
    assert_contains(svg, ">384<");
}
END_TEST

START_TEST(a_gap_breaks_line_and_band) {
    const char *svg = drawn(
        (Chart){0},
        (Series){.count = 4,
                 .band = true,
                 .points = (Point[]){{0, 2, 0, 4}, {100, 2, 1, 3}, {200, NAN, NAN, NAN}, {300, 2, 2, 2}}});
    assert_contains(svg, "\"M62.0 8.0L182.0 63.0L182.0 173.0L62.0 228.0M422.0");
    assert_contains(svg, "\"M62.0 118.0L182.0 118.0M422.0 118.0\"");
    assert_contains(svg, "<circle cx=\"422.0\" cy=\"118.0\"");
}
END_TEST

START_TEST(early_points_may_leave_the_frame) {
    const char *svg = drawn((Chart){.y_fit_from = 0.1}, (Series){BY_STEPS(8, 4, 2, 0)});
    assert_contains(svg, "M62.0 -212.0L182.0 8.0");
}
END_TEST

static const struct {
    size_t count;
    double y[2];
} AWKWARD[] = {{0, {0}}, {1, {2}}, {2, {0, 0}}, {2, {-3, -3}}, {2, {NAN, INFINITY}}, {2, {1e-30, 1e38}}};

START_TEST(awkward_data_gives_finite_coordinates) {
    Point points[] = {{.y = AWKWARD[_i].y[0]}, {.x = 100, .y = AWKWARD[_i].y[1]}};
    const char *svg = drawn((Chart){0}, (Series){.count = AWKWARD[_i].count, .points = points});
    assert_lacks(svg, "nan");
    assert_lacks(svg, "inf");
}
END_TEST

START_TEST(a_file_stands_alone) {
    Series series[] = {{.name = "a<b", BY_STEPS(0, 100, 200, 300)},
                       {.name = "c", BY_STEPS(0, 100, 200, 300)}};
    Chart chart = {.title = "Loss", .x_label = "x", .y_label = "y", .series = series, .series_count = 2};
    Buffer file = {0};
    chart_write_file(&file, &chart, 1);
    assert_contains(file.data, "xmlns=\"http://www.w3.org/2000/svg\"");
    assert_contains(file.data, "prefers-color-scheme:dark");
    assert_contains(file.data, ">Loss<");
    assert_contains(file.data, ">a&lt;b<");
    buffer_free(&file);
}
END_TEST

Suite *report_chart_suite(void) {
    Suite *suite = suite_create("report_chart");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, points_land_where_the_axes_say);
    tcase_add_test(tests, doublings_are_evenly_spaced);
    tcase_add_test(tests, a_gap_breaks_line_and_band);
    tcase_add_test(tests, early_points_may_leave_the_frame);
    tcase_add_loop_test(tests, awkward_data_gives_finite_coordinates, 0, COUNT_OF(AWKWARD));
    tcase_add_test(tests, a_file_stands_alone);
    suite_add_tcase(suite, tests);
    return suite;
}
