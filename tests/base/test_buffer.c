#include <check.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

START_TEST(appends_of_every_kind_join_up) {
    Buffer buffer = {0};
    ck_assert_str_eq(buffer_text(&buffer), "");
    buffer_puts(&buffer, "a");
    buffer_printf(&buffer, "%03d %.2f", 7, 1.5);
    buffer_append(&buffer, NULL, 0);
    buffer_append(&buffer, "\0z", 2);
    ck_assert_uint_eq(buffer.size, 11);
    ck_assert_mem_eq(buffer.data, "a007 1.50\0z", 12);
    buffer_free(&buffer);
    ck_assert(!buffer.data && buffer.size == 0);
}
END_TEST

START_TEST(printing_any_length_keeps_what_came_before) {
    Buffer buffer = {0};
    for (int width = 1; width <= 600; width++) {
        size_t before = buffer.size;
        buffer_printf(&buffer, "%*c", width, 'x');
        ck_assert_uint_eq(strlen(buffer.data), before + (size_t)width);
        ck_assert(buffer.data[0] == 'x' && buffer.data[buffer.size - 1] == 'x');
    }
    buffer_free(&buffer);
}
END_TEST

START_TEST(a_failure_is_remembered) {
    Buffer buffer = {0};
    buffer_puts(&buffer, "kept");
    buffer_append(&buffer, "", SIZE_MAX - 2);
    buffer_puts(&buffer, "lost");
    buffer_printf(&buffer, "%d", 1);
    ck_assert(buffer.failed);
    ck_assert_str_eq(buffer_text(&buffer), "kept");
    buffer_free(&buffer);
}
END_TEST

Suite *base_buffer_suite(void) {
    Suite *suite = suite_create("base_buffer");
    TCase *tests = tcase_create("buffer");
    tcase_add_test(tests, appends_of_every_kind_join_up);
    tcase_add_test(tests, printing_any_length_keeps_what_came_before);
    tcase_add_test(tests, a_failure_is_remembered);
    suite_add_tcase(suite, tests);
    return suite;
}
