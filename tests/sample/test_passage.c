#include "base/sizes.h"
#include "sample/passage.h"
#include "support/expect.h"

#define BAD "\xEF\xBF\xBD"

static const struct {
    PassageRules rules;
    const char *written, *expected;
} CASES[] = {
    {{.length = 3}, "aé€😀b", "aé€"},
    {{.length = 4, .bytes = true}, "aé€", "aé\xE2"},
    {{.length = 99}, "a\xE2\x82z\xA9\xFF\xC3", "a" BAD "z" BAD BAD BAD},
    {{.length = 99, .stop = "é b", .stop_size = 4}, "café bar é b", "café b"},
    {{.length = 20, .whole = true}, "One two three. Four five six", "One two three."},
    {{.length = 20, .whole = true}, "One. Two three four five", "One. Two three four"},
    {{.length = 20, .whole = true}, "One two three\nfour five", "One two three\n"},
    {{.length = 22, .whole = true}, "One two three. And\nso on", "One two three."},
    {{.length = 22, .whole = true}, "One two three!\nNo. So on", "One two three!\n"},
    {{.length = 22, .whole = true}, "‘One two three?’ So it is", "‘One two three?’"},
    {{.length = 24, .whole = true}, "One two three. Mr. 3.5 and", "One two three."},
    {{.length = 22, .whole = true, .bytes = true}, "One two three.\r\nNo. So on", "One two three.\r\n"},
    {{.length = 8, .whole = true}, "一二三四五。六七八", "一二三四五。"},
    {{.length = 8, .whole = true}, "ACGTACGTACGT", "ACGTACGT"},
    {{.length = 20, .whole = true}, "One two three. End", "One two three. End"},
    {{.length = 20, .whole = true, .stop = "Fo", .stop_size = 2}, "One two three. Four", "One two three. Fo"},
};

static void take(Passage *passage, Buffer *taken) {
    size_t size;
    const char *piece = passage_take(passage, &size);
    ck_assert_msg(size == 0 || (piece[0] & 0xC0) != 0x80, "a piece begins within a character");
    buffer_append(taken, piece, size);
}

START_TEST(the_text_does_not_depend_on_how_tokens_cut_it) {
    const char *written = CASES[_i].written;
    for (size_t token = 1, size = strlen(written); token <= size; token++) {
        Passage passage = {0};
        Buffer taken = {0};
        passage_begin(&passage, &CASES[_i].rules, &(Buffer){0}, true);
        for (size_t at = 0; at < size && !passage.ended; at += token) {
            passage_add(&passage, written + at, MIN(token, size - at));
            take(&passage, &taken);
        }
        if (!passage.ended)
            passage_end(&passage);
        take(&passage, &taken);
        ck_assert_str_eq(buffer_text(&taken), CASES[_i].expected);
        buffer_free(&taken);
        buffer_free(&passage.text);
    }
}
END_TEST

START_TEST(an_endless_passage_forgets_all_but_what_the_stop_text_needs) {
    PassageRules rules = {.length = INT64_MAX, .stop = "aab", .stop_size = 3};
    Passage passage = {0};
    Buffer taken = {0};
    passage_begin(&passage, &rules, &(Buffer){.data = (char[]){"aa"}, .size = 2}, false);
    for (int i = 0; i <= 100000; i++) {
        ck_assert(!passage.ended);
        passage_add(&passage, i % 100000 ? "a" : "b", 1);
        take(&passage, &taken);
    }
    ck_assert(passage.ended);
    ck_assert_uint_eq(taken.size, 100001);
    ck_assert_uint_lt(passage.text.capacity, 20000);
    buffer_free(&taken);
    buffer_free(&passage.text);
}
END_TEST

START_TEST(a_repeat_is_a_piece_said_twice_or_five_of_a_kind) {
    const char *repeating[] = {"a     ", "x-=-=-=", "on the house, on the house, ", "the the "};
    const char *moving[] = {"", "a    ", "banana", "on the house, on the mouse, "};
    for (size_t i = 0; i < COUNT_OF(repeating); i++) {
        ck_assert(passage_repeats(
            &(Passage){.text = {.data = (char *)repeating[i], .size = strlen(repeating[i])}}));
        ck_assert(
            !passage_repeats(&(Passage){.text = {.data = (char *)moving[i], .size = strlen(moving[i])}}));
    }
}
END_TEST

Suite *sample_passage_suite(void) {
    Suite *suite = suite_create("sample_passage");
    TCase *tests = tcase_create("passage");
    tcase_add_loop_test(tests, the_text_does_not_depend_on_how_tokens_cut_it, 0, COUNT_OF(CASES));
    tcase_add_test(tests, an_endless_passage_forgets_all_but_what_the_stop_text_needs);
    tcase_add_test(tests, a_repeat_is_a_piece_said_twice_or_five_of_a_kind);
    suite_add_tcase(suite, tests);
    return suite;
}
