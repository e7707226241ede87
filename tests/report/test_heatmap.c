#include <math.h>
#include <stdint.h>
#include <zlib.h>

#include "report/heatmap.h"
#include "support/expect.h"

/* The bytes of the first base64 picture in a page. */
static size_t decode_picture(const char *svg, uint8_t *bytes) {
    const char *digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    unsigned bits = 0, held = 0;
    for (const char *c = strstr(svg, "base64,") + 7; *c != '=' && *c != '"'; c++) {
        bits = (bits & 0xFF) << 6 | (unsigned)(strchr(digits, *c) - digits);
        held += 6;
        if (held >= 8) {
            held -= 8;
            bytes[size++] = (uint8_t)(bits >> held);
        }
    }
    return size;
}

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Draws 2 x 3 values, and checks the PNG's rows: a filter byte and three pixels each. */
static void assert_pixels(Heatmap map, const uint8_t expected[8], const char *top) {
    Buffer svg = {0};
    heatmap_write(
        &svg, &(Heatmap){"map", "channel", "position", map.values, 2, 3, map.diverging, map.probabilities});
    assert_contains(svg.data, ">channel<");
    assert_contains(svg.data, ">position<");
    assert_contains(svg.data, top);
    uint8_t png[2048], rows[8] = {0};
    size_t size = decode_picture(svg.data, png);
    buffer_free(&svg);

    ck_assert_mem_eq(png, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\3\0\0\0\2", 24);
    ck_assert_mem_eq(png + size - 8, "IEND\xae\x42\x60\x82", 8);
    for (const uint8_t *chunk = png + 8; chunk < png + size; chunk += 12 + big_endian(chunk)) {
        uint32_t length = big_endian(chunk);
        ck_assert_uint_eq(big_endian(chunk + 8 + length), crc32(0, chunk + 4, length + 4));
        if (memcmp(chunk + 4, "IDAT", 4) == 0)
            ck_assert_int_eq(uncompress(rows, &(uLongf){sizeof rows}, chunk + 8, length), Z_OK);
    }
    ck_assert_mem_eq(rows, expected, 8);
}

START_TEST(shades_span_the_values) {
    assert_pixels((Heatmap){.values = (float[]){1, 2, 3, NAN, 3, 1}},
                  (uint8_t[]){0, 1, 128, 255, 0, 0, 255, 1}, ">3<");
}
END_TEST

START_TEST(a_diverging_scale_is_centred_on_zero) {
    assert_pixels((Heatmap){.values = (float[]){0, -254, 128, 2, -2, 0}, .diverging = true},
                  (uint8_t[]){0, 128, 1, 192, 0, 129, 127, 128}, ">254<");
}
END_TEST

START_TEST(probabilities_are_shaded_by_their_square_root) {
    assert_pixels((Heatmap){.values = (float[]){0, 0.25F, 0.01F, NAN, 0.64F, 0}, .probabilities = true},
                  (uint8_t[]){0, 1, 128, 26, 0, 0, 204, 1}, ">0.25<");
}
END_TEST

START_TEST(equal_values_get_one_shade) {
    assert_pixels((Heatmap){.values = (float[6]){0}}, (uint8_t[]){0, 1, 1, 1, 0, 1, 1, 1}, ">0.5<");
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
