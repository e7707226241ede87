#include <stdlib.h>
#include <utf8proc.h>

#include "text/loading.h"

#include "base/buffer.h"
#include "base/random.h"
#include "base/sizes.h"
#include "text/normalize.h"

/* The reader composes only where it sees a need. utf8proc, given the whole text at once, has no such
 * shortcut. */
static void assert_equals_whole_nfc(const uint32_t *points, size_t count, size_t piece) {
    Buffer text = {0}, streamed = {0};
    char bytes[SYMBOL_MAX_BYTES];
    for (size_t i = 0; i < count; i++)
        buffer_append(&text, bytes, (size_t)symbol_spell(points[i], false, bytes));
    uint32_t *normal = calloc(NORMAL_ROOM(count), sizeof *normal);
    Normalizer normalizer = {0};
    size_t written = 0;
    for (size_t at = 0; at < count; at += piece)
        written += normalize(&normalizer, points + at, MIN(piece, count - at), normal + written);
    written += normalize_finish(&normalizer, normal + written);
    for (size_t i = 0; i < written; i++)
        buffer_append(&streamed, bytes, (size_t)symbol_spell(normal[i], false, bytes));
    char *expected = (char *)utf8proc_NFC((const uint8_t *)buffer_text(&text));
    ck_assert(strcmp(buffer_text(&streamed), expected) == 0);
    free(expected);
    free(normal);
    buffer_free(&text);
    buffer_free(&streamed);
}

START_TEST(every_character_and_its_decomposition_is_composed) {
    uint32_t *points = calloc(1 << 21, sizeof *points);
    size_t count = 0;
    for (int32_t point = ' '; point < 0x30000; point++) {
        if (!utf8proc_codepoint_valid(point) || point == 0xfeff)
            continue;
        points[count++] = (uint32_t)point;
        points[count++] = ' ';
        count += (size_t)utf8proc_decompose_char(point, (int32_t *)points + count, NORMAL_GROWTH,
                                                 UTF8PROC_DECOMPOSE, NULL);
        points[count++] = ' ';
    }
    assert_equals_whole_nfc(points, count, 1000);
    free(points);
}
END_TEST

START_TEST(random_mixtures_come_out_alike_in_pieces_of_any_size) {
    const uint32_t pool[] = {'a',   'e',    '\n',   0xe9,   0x301,  0x323,  0x302,
                             0x344, 0x212b, 0x1100, 0x1161, 0x11a8, 0xac00, 0x915,
                             0x93c, 0x958,  0x9c7,  0x9be,  0x304b, 0x3099, 0x1f600};
    uint32_t points[5000];
    for (size_t piece = 1; piece < 8; piece++) {
        for (size_t i = 0; i < COUNT_OF(points); i++)
            points[i] = pool[random_bits(piece, i) % COUNT_OF(pool)];
        assert_equals_whole_nfc(points, COUNT_OF(points), piece);
    }
}
END_TEST

START_TEST(an_endless_pile_of_accents_loses_none) {
    const char *pile = repeated("\xcc\x81", 1000);
    const char *text = read_back(temp_text("pile", formatted("e%s", pile)), (TextOptions){0});
    ck_assert(strcmp(text, formatted("\xc3\xa9%s", pile + 2)) == 0);
}
END_TEST

Suite *text_normalize_suite(void) {
    Suite *suite = suite_create("text_normalize");
    TCase *tests = tcase_create("normalize");
    tcase_add_test(tests, every_character_and_its_decomposition_is_composed);
    tcase_add_test(tests, random_mixtures_come_out_alike_in_pieces_of_any_size);
    tcase_add_test(tests, an_endless_pile_of_accents_loses_none);
    suite_add_tcase(suite, tests);
    return suite;
}
