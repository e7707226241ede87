#include "base/random.h"
#include "text/loading.h"
#include "tokens/small_bpe.h"

static const Tokenizer *learned(const char *text, int size) {
    static Tokenizer kept[4], *next = kept;
    Draft *draft;
    Error error;
    *next = bpe_untrained(size);
    assert_ok(draft_create(false, &draft, &error), error);
    assert_ok(draft_append_text(draft, text, strlen(text), true, &error), error);
    assert_ok(next->kind->learn(next, draft, &draft->tokens, &error), error);
    tokens_free(&draft->tokens);
    free(draft);
    return next++;
}

enum { LENGTH = 1500, SIZE = 330 };

/* By the definition: count every pair again before each merge. In this text, a space starts each word. */
START_TEST(each_merge_is_of_a_commonest_pair) {
    char text[LENGTH + 1] = "a";
    int32_t ids[LENGTH];
    for (int i = 1; i < LENGTH; i++)
        text[i] = "aaaabbc  "[random_bits((uint64_t)_i, (uint64_t)i) % (text[i - 1] == ' ' ? 7 : 9)];
    bool starts[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        ids[i] = (uint8_t)text[i];
        starts[i] = text[i] == ' ';
    }
    const Tokenizer *tokenizer = learned(text, SIZE);
    size_t merge_count, length = LENGTH;
    const BpeMerge *merges = bpe_merges(tokenizer, &merge_count);
    ck_assert_int_eq(tokenizer->size, SIZE);
    ck_assert_uint_eq(merge_count, SIZE - 257);
    for (const BpeMerge *merge = merges; merge < merges + merge_count; merge++) {
        static int counts[SIZE][SIZE];
        memset(counts, 0, sizeof counts);
        int most = 0;
        for (size_t i = 1; i < length; i++)
            if (!starts[i] && ++counts[ids[i - 1]][ids[i]] > most)
                most++;
        ck_assert_int_eq(counts[merge->left][merge->right], most);
        size_t kept = 0;
        for (size_t i = 0; i < length; i++, kept++) {
            bool joins =
                i + 1 < length && !starts[i + 1] && ids[i] == merge->left && ids[i + 1] == merge->right;
            starts[kept] = starts[i];
            ids[kept] = joins ? merge->merged : ids[i];
            i += joins;
        }
        length = kept;
    }
    Tokens encoded = ids_of(tokenizer, text);
    ck_assert_uint_eq(encoded.count, length);
    ck_assert_mem_eq(encoded.ids, ids, length * sizeof *ids);
    size_t size;
    ck_assert(strcmp(bpe_json(learned(text, SIZE), &size), bpe_json(tokenizer, &size)) == 0);
}
END_TEST

START_TEST(a_short_text_gives_fewer_tokens_that_still_spell_any_text) {
    const Tokenizer *tokenizer = learned("low lower lowest", 1000);
    const char *text = "lowest 🦊<|endoftext|>";
    ck_assert_int_eq(tokenizer->size, 256 + 4 + 1);
    ck_assert_str_eq(bytes_of(tokenizer, ids_of(tokenizer, "low lowest"), true), "low| lowe|s|t|");
    ck_assert_str_eq(bytes_of(tokenizer, ids_of(tokenizer, text), false), text);
    ck_assert_int_eq(tokenizer_boundary(tokenizer), tokenizer->size - 1);
    ck_assert_str_eq(bpe_pre_tokenizer(tokenizer), "gpt-2");
    ck_assert_int_eq(learned("", 1000)->size, 257);
}
END_TEST

START_TEST(a_huge_word_gives_tokens_of_a_bounded_length) {
    const char *text = repeated("a", 1 << 18);
    const Tokenizer *tokenizer = learned(text, 1000);
    ck_assert_int_eq(tokenizer->size, 256 + 7 + 1);
    ck_assert_uint_eq(ids_of(tokenizer, text).count, (1 << 18) / 128);
}
END_TEST

START_TEST(nothing_is_merged_across_a_boundary) {
    Tokenizer untrained = bpe_untrained(1000);
    CorpusOptions options = {.base = &untrained, .text.separator = "%"};
    const Corpus *corpus = &load(PATHS(temp_text("a", repeated("ab%", 20))), options)->corpus;
    ck_assert_int_eq(corpus->tokenizer.size, 256 + 1 + 1);
    ck_assert_str_eq(bytes_of(&corpus->tokenizer, tokens_slice(&corpus->training, 0, 4), true),
                     "<|endoftext|>|ab|<|endoftext|>|ab|");
}
END_TEST

Suite *tokens_bpe_learn_suite(void) {
    Suite *suite = suite_create("tokens_bpe_learn");
    TCase *tests = tcase_create("learning");
    tcase_add_loop_test(tests, each_merge_is_of_a_commonest_pair, 0, 3);
    tcase_add_test(tests, a_short_text_gives_fewer_tokens_that_still_spell_any_text);
    tcase_add_test(tests, a_huge_word_gives_tokens_of_a_bounded_length);
    tcase_add_test(tests, nothing_is_merged_across_a_boundary);
    suite_add_tcase(suite, tests);
    return suite;
}
