/* A third tokenizer, to show that nothing relies on a token being one symbol, or on ids of 16 bits. */
#include <stdlib.h>

#include "text/loading.h"

#include "tokens/batches.h"
#include "tokens/copied.h"

/* An ASCII character is its own id. Two lower-case letters in a row are one token, and so is a line's end. */
enum { LINE_END = 69999, PAIRS = 70000, SIZE = PAIRS + 26 * 26 };
#define PAIR(first, second) (PAIRS + 26 * ((first) - 'a') + (second) - 'a')

static Status learn_nothing(Tokenizer *tokenizer, Draft *draft, const Tokens *tokens, Error *error) {
    (void)tokenizer, (void)draft, (void)tokens, (void)error;
    return SCRAWL_OK;
}

static int32_t find(const Tokenizer *tokenizer, uint32_t symbol) {
    (void)tokenizer;
    return symbol == '\n' ? LINE_END : symbol < 0x80 ? (int32_t)symbol : TOKEN_UNKNOWN;
}

static bool is_letter(int32_t id) {
    return id >= 'a' && id <= 'z';
}

static Status encode(const Tokenizer *tokenizer, Draft *draft, Tokens *tokens, Error *error) {
    int32_t *ids = calloc(tokens->count + 1, sizeof *ids);
    if (!ids)
        return FAIL_NO_MEMORY(error, "the text");
    tokens_read(tokens, 0, tokens->count, ids);
    size_t count = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        int32_t id = find(tokenizer, draft->symbols[ids[i]]);
        if (count && is_letter(ids[count - 1]) && is_letter(id))
            ids[count - 1] = PAIR(ids[count - 1], id);
        else
            ids[count++] = id;
    }
    tokens_free(tokens);
    *tokens = (Tokens){ids, count, .id_bytes = tokens_id_bytes(SIZE), .has_unknown = true};
    return SCRAWL_OK;
}

static Spelling spell(const Tokenizer *tokenizer, int32_t id, char text[SYMBOL_MAX_BYTES]) {
    (void)tokenizer;
    text[0] = (char)(id >= PAIRS ? 'a' + (id - PAIRS) / 26 : id == LINE_END ? '\n' : id);
    text[1] = (char)('a' + (id - PAIRS) % 26);
    return (Spelling){text, id >= PAIRS ? 2 : 1, false};
}

static uint32_t unused_symbols[SIZE];
static const Tokenizer BY_PAIRS = {unused_symbols, SIZE,
                                   &(const TokenizerKind){false, learn_nothing, encode, spell, find}, NULL};

START_TEST(a_prompt_is_normalised_and_then_paired) {
    int32_t *ids;
    size_t count;
    Error error;
    assert_ok(tokenizer_encode(&BY_PAIRS, "Hello!\r\nyes", "it", &ids, &count, &error), error);
    const int32_t expected[] = {'H', PAIR('e', 'l'), PAIR('l', 'o'), '!', LINE_END, PAIR('y', 'e'), 's'};
    ck_assert_uint_eq(count, 7);
    ck_assert_mem_eq(ids, expected, sizeof expected);
    free(ids);
    ck_assert_int_eq(tokenizer_encode(&BY_PAIRS, "café", "it", &ids, &count, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "it has 'é' (U+00E9)");
}
END_TEST

START_TEST(a_text_to_score_keeps_wide_and_unknown_ids) {
    Tokens tokens;
    Error error;
    TextSource text = {"text", "café", strlen("café")};
    assert_ok(text_load(&text, 1, &(TextOptions){0}, &BY_PAIRS, NULL, &tokens, &error), error);
    int32_t ids[3];
    ck_assert_uint_eq(tokens.count, 3);
    tokens_read(&tokens, 0, 3, ids);
    ck_assert_mem_eq(ids, ((int32_t[]){PAIR('c', 'a'), 'f', TOKEN_UNKNOWN}), sizeof ids);
    tokens_free(&tokens);
}
END_TEST

START_TEST(a_corpus_is_split_by_characters_and_served_in_tokens) {
    CorpusOptions options = {.base = &BY_PAIRS, .validation_fraction = 0.1};
    const Loaded *loaded = load(PATHS(temp_text("a", repeated("abcd", 1000))), options);
    const Corpus *corpus = &loaded->corpus;
    ck_assert(strcmp(loaded->training, repeated("abcd", 900)) == 0);
    ck_assert_uint_eq(corpus->training.count, 1800);
    ck_assert_uint_eq(corpus->validation.count, 200);

    int32_t inputs[8], targets[8];
    batches_fill(&(Batches){.tokens = &corpus->training, .length = 8, .sequences = 1}, 0, 0, 1, inputs,
                 targets);
    for (int i = 0; i < 8; i++)
        ck_assert_int_eq(targets[i], inputs[i] == PAIR('a', 'b') ? PAIR('c', 'd') : PAIR('a', 'b'));

    assert_contains(refusal(PATHS(temp_text("b", "abcdefghijklmnopqrst")), options, SCRAWL_BAD_INPUT),
                    "9 tokens to train on and 1 to validate on");
}
END_TEST

START_TEST(copied_lines_are_found_by_the_tokenizers_own_ids) {
    CorpusOptions options = {.base = &BY_PAIRS, .text.lines = true};
    const Corpus *corpus = &load(PATHS(temp_text("a", "anna\nbob\ncleo\n")), options)->corpus;
    const char *sample = "bob\nann\nanna\ncleo";
    double share;
    Error error;
    assert_ok(copied_share(corpus, true, sample, strlen(sample), &share, &error), error);
    ck_assert_double_eq(share, 0.75);
}
END_TEST

Suite *tokens_tokenizer_suite(void) {
    Suite *suite = suite_create("tokens_tokenizer");
    TCase *tests = tcase_create("pairs");
    tcase_add_test(tests, a_prompt_is_normalised_and_then_paired);
    tcase_add_test(tests, a_text_to_score_keeps_wide_and_unknown_ids);
    tcase_add_test(tests, a_corpus_is_split_by_characters_and_served_in_tokens);
    tcase_add_test(tests, copied_lines_are_found_by_the_tokenizers_own_ids);
    suite_add_tcase(suite, tests);
    return suite;
}
