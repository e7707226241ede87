#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/random.h"
#include "base/sizes.h"
#include "support/program.h"

static void check_known_values(void) {
    /* The texts are Python's repr of the values, without its ".0". */
    static const struct {
        double value;
        const char *text;
    } known[] = {{0, "0"},
                 {100, "100"},
                 {-2.5, "-2.5"},
                 {0.001, "0.001"},
                 {3e-5, "3e-05"},
                 {1e30, "1e+30"},
                 {1.5e-7, "1.5e-07"},
                 {1.0 / 3, "0.3333333333333333"},
                 {0.30000000000000004, "0.30000000000000004"}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        NumberText written = number_format(known[i].value);
        ck_assert_str_eq(written.text, known[i].text);
        double read;
        ck_assert(number_parse(known[i].text, &read));
        ck_assert_double_eq(read, known[i].value);
    }
}

START_TEST(numbers_are_written_shortly) {
    check_known_values();
}
END_TEST

START_TEST(any_finite_value_round_trips) {
    for (uint64_t i = 0; i < 3000; i++) {
        uint64_t bits = random_bits(7, i);
        double value, read;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value))
            ck_assert_msg(number_parse(number_format(value).text, &read) && read == value, "%a", value);
    }
}
END_TEST

START_TEST(only_whole_finite_decimals_are_read) {
    const char *refused[] = {"",    "-",  ".",    "1,5", "1.2.3", " 1",    "1 ",  "1e",
                             "1e+", "e5", "0x10", "nan", "inf",   "1e999", "--1", "5m"};
    double value;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert_msg(!number_parse(refused[i], &value), "read '%s'", refused[i]);
    ck_assert(number_parse(".5", &value) && value == 0.5);
    ck_assert(number_parse("+2.E3", &value) && value == 2000);
    ck_assert(number_parse("-0", &value) && !signbit(value));
}
END_TEST

/* glibc may have no such locale installed, so the test builds one. musl has a point in every locale. */
#if defined __GLIBC__ || defined __APPLE__
START_TEST(a_locale_with_a_decimal_comma_changes_nothing) {
#ifdef __GLIBC__
    temp_text("ascii", "<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
    temp_text("source", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    run_shell("localedef -c -f ./ascii -i ./source ./de_DE");
    setenv("LOCPATH", temp_path(""), 1);
#endif
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "de_DE"));
    ck_assert_str_eq(formatted("%g", 0.5), "0,5");
    check_known_values();
    double value;
    ck_assert(!number_parse("0,5", &value));
    ck_assert_str_eq(formatted("%g", 0.5), "0,5"); /* the host has its locale back */
    setlocale(LC_NUMERIC, "C");
}
END_TEST
#endif

Suite *base_number_suite(void) {
    Suite *suite = suite_create("base_number");
    TCase *tests = tcase_create("number");
    tcase_add_test(tests, numbers_are_written_shortly);
    tcase_add_test(tests, any_finite_value_round_trips);
    tcase_add_test(tests, only_whole_finite_decimals_are_read);
#if defined __GLIBC__ || defined __APPLE__
    tcase_add_test(tests, a_locale_with_a_decimal_comma_changes_nothing);
#endif
    suite_add_tcase(suite, tests);
    return suite;
}
