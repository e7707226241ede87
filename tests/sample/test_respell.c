#include "base/sizes.h"
#include "sample/respell.h"
#include "support/expect.h"

static const struct {
    const char *vocabulary; /* in rising order */
    bool bytes;
    const char *typed;
    const char *expected; /* NULL for a refusal */
    const char *told;     /* part of the note or the error; NULL for neither */
} CASES[] = {
    {" adnt‘’“”", false, "'a dn't' \"a\"", "‘a dn’t’ “a”", "'’' (U+2019) for ''' (U+0027)"},
    {" a“„", false, "\"a\" ”", "„a“ “", "for '\"'"},
    {" a«»", false, "\"a\"", "«a»", "for '\"'"},
    {" \"'-a", false, "“a’a”\u00a0–—\t", "\"a'a\" -- ", "' ' (U+0020) for"},
    {"-a—", false, "a–a‑a", "a—a-a", "(U+2013)"},
    {"'a’", false, "a'’", "a'’", NULL},
    {"aé", false, "ae\u0301", "aé", NULL},
    {"a\x80\x99\xE2", true, "a'\x99", "a’\x99", "(U+2019)"},
    {"Eaef", false, "aé", NULL, "nearest that the model knows is 'e'"},
    {"aeé", false, "Ä", NULL, "nearest that the model knows is 'a'"},
    {"13:a", false, "9", NULL, "nearest that the model knows is '3'"},
    {"ab", false, "ж", NULL, "knows none like it"},
    {"ab", false, "a'", NULL, "the prompt has ''' (U+0027)"},
    {"ab", false, "a\xFF", NULL, "not valid UTF-8"},
    {"ab", true, "a\xFF", NULL, "byte 0xFF"},
};

static void keep_note(void *context, const char *message) {
    buffer_puts(context, message);
}

START_TEST(a_prompt_gets_the_forms_that_the_model_has) {
    uint32_t symbols[16];
    Tokenizer tokenizer = {.symbols = symbols, .kind = tokenizer_kind(CASES[_i].bytes)};
    for (const char *at = CASES[_i].vocabulary; *at;)
        at += symbol_parse(at, strlen(at), CASES[_i].bytes, &symbols[tokenizer.size++]);
    Buffer text = {0}, told = {0};
    Error error;
    Status status =
        respell(&tokenizer, CASES[_i].typed, "the prompt", &(Notes){keep_note, &told}, &text, &error);
    ck_assert_int_eq(status, CASES[_i].expected ? SCRAWL_OK : SCRAWL_BAD_INPUT);
    if (CASES[_i].expected)
        ck_assert_str_eq(text.data, CASES[_i].expected);
    if (CASES[_i].told)
        assert_contains(CASES[_i].expected ? buffer_text(&told) : error.message, CASES[_i].told);
    else
        ck_assert_uint_eq(told.size, 0);
    buffer_free(&text);
    buffer_free(&told);
}
END_TEST

Suite *sample_respell_suite(void) {
    Suite *suite = suite_create("sample_respell");
    TCase *tests = tcase_create("respell");
    tcase_add_loop_test(tests, a_prompt_gets_the_forms_that_the_model_has, 0, COUNT_OF(CASES));
    suite_add_tcase(suite, tests);
    return suite;
}
