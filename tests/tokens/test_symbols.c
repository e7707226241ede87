#include <stdlib.h>

#include "support/expect.h"
#include "tokens/tokenizer.h"

static uint32_t symbols[] = {'\n', 'e', 0xe9};

START_TEST(a_prompt_is_normalised_like_a_file) {
    int32_t *ids;
    size_t count;
    Error error;
    assert_ok(tokenizer_encode(&(Tokenizer){symbols, 3, &CHARACTER_TOKENS, NULL},
                               "e\xcc\x81\r\n\xc3\xa9"
                               "e",
                               "it", &ids, &count, &error),
              error);
    ck_assert_uint_eq(count, 4);
    ck_assert_mem_eq(ids, ((int32_t[]){2, 0, 2, 1}), 4 * sizeof *ids);
    free(ids);
    assert_ok(
        tokenizer_encode(&(Tokenizer){symbols, 3, &BYTE_TOKENS, NULL}, "\xe9", "it", &ids, &count, &error),
        error);
    ck_assert_uint_eq(count, 1);
    ck_assert_int_eq(ids[0], 2);
    free(ids);
}
END_TEST

static const char *refused(const char *text, bool bytes, Error *error) {
    int32_t *ids;
    size_t count;
    ck_assert_int_eq(tokenizer_encode(&(Tokenizer){symbols, 3, tokenizer_kind(bytes), NULL}, text,
                                      "the prompt", &ids, &count, error),
                     SCRAWL_BAD_INPUT);
    return error->message;
}

START_TEST(what_cannot_be_encoded_is_named) {
    Error error;
    assert_contains(refused("e😀", false, &error), "the prompt has '😀' (U+1F600)");
    assert_contains(refused("\x1b", false, &error), "'\\x1b' (U+001B)");
    assert_contains(refused("e\xe9", false, &error), "not valid UTF-8 at byte offset 1");
    assert_contains(refused("é", true, &error), "byte 0xC3");
}
END_TEST

Suite *tokens_symbols_suite(void) {
    Suite *suite = suite_create("tokens_symbols");
    TCase *tests = tcase_create("prompt");
    tcase_add_test(tests, a_prompt_is_normalised_like_a_file);
    tcase_add_test(tests, what_cannot_be_encoded_is_named);
    suite_add_tcase(suite, tests);
    return suite;
}
