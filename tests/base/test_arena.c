#include <check.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"

START_TEST(pieces_are_zeroed_aligned_and_apart) {
    enum { PIECES = 200 };
    Arena arena = {0};
    unsigned char *pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        size_t size = i * i + 1; /* from one byte to more than a block */
        pieces[i] = arena_take(&arena, size, 1);
        ck_assert_uint_eq((uintptr_t)pieces[i] % _Alignof(max_align_t), 0);
        ck_assert(pieces[i][0] == 0 && memcmp(pieces[i], pieces[i] + 1, size - 1) == 0);
        memset(pieces[i], (int)i + 1, size);
    }
    for (size_t i = 0; i < PIECES; i++)
        ck_assert(pieces[i][0] == i + 1 && pieces[i][i * i] == i + 1);
    arena_free(&arena);
    ck_assert_ptr_null(arena.newest);
}
END_TEST

START_TEST(an_impossible_size_is_refused_and_the_arena_goes_on) {
    Arena arena = {0};
    const char *copy = arena_copy(&arena, "kept", 5);
    ck_assert_ptr_null(arena_take(&arena, SIZE_MAX / 2 + 2, 2));
    ck_assert_ptr_null(arena_take(&arena, SIZE_MAX, 1));
    ck_assert_ptr_nonnull(arena_copy(&arena, NULL, 0));
    ck_assert_str_eq(copy, "kept");
    arena_free(&arena);
}
END_TEST

Suite *base_arena_suite(void) {
    Suite *suite = suite_create("base_arena");
    TCase *tests = tcase_create("arena");
    tcase_add_test(tests, pieces_are_zeroed_aligned_and_apart);
    tcase_add_test(tests, an_impossible_size_is_refused_and_the_arena_goes_on);
    suite_add_tcase(suite, tests);
    return suite;
}
