#include "base/sizes.h"
#include "text/loading.h"
#include "tokens/small_bpe.h"

/* A small tokenizer with the first `old` changed. */
static const char *edited(const char *style, const char *old, const char *new) {
    const char *json = small_bpe_json(style), *at = strstr(json, old);
    ck_assert_msg(at, "no %s in %s", old, style);
    return formatted("%.*s%s%s", (int)(at - json), json, new, at + strlen(old));
}

static const char *refusal_of(const char *json, size_t size, int rows) {
    Tokenizer tokenizer;
    Error error;
    ck_assert_int_eq(
        bpe_from_json(json, size, (BpeOptions){.name = "the file", .size = rows}, &tokenizer, &error),
        SCRAWL_BAD_INPUT);
    ck_assert(!tokenizer.kind && !tokenizer.bpe);
    assert_contains(error.message, "the file ");
    return formatted("%s", error.message);
}

static const struct {
    const char *style, *old, *new, *message;
} EDITS[] = {
    {"gpt2", "\"type\":\"BPE\"", "\"type\":\"Unigram\"", "the model Unigram, which scrawl cannot"},
    {"gpt2", "\"byte_fallback\":false", "\"byte_fallback\":true", "byte_fallback"},
    {"gpt2", "\"dropout\":null", "\"dropout\":0.1", "dropout"},
    {"gpt2", "\"end_of_word_suffix\":null", "\"end_of_word_suffix\":\"</w>\"", "end_of_word_suffix"},
    {"gpt2", "_prefix\":null", "_prefix\":\"##\"", "continuing_subword_prefix"},
    {"gpt2", "\"add_prefix_space\":false", "\"add_prefix_space\":true", "add_prefix_space"},
    {"gpt2", "\"ByteLevel\"", "\"Meta\\u001bspace\"", "the pre-tokenizer Meta\\x1bspace"},
    {"gpt2", "\"pre_tokenizer\"", "\"other\"", "without ByteLevel"},
    {"gpt2", "\"decoder\":{\"type\":\"ByteLevel\"", "\"decoder\":{\"type\":\"Fuse\"", "the decoder Fuse"},
    {"gpt2", "\"normalizer\":null", "\"normalizer\":7", "its normalizer has no type"},
    {"qwen", "\"NFC\"", "\"NFKC\"", "the normalizer NFKC"},
    {"qwen", "(?i:'s", "(a+)+b|(?i:'s", "the pattern \"(a+)+b|"},
    {"qwen", "\"Isolated\"", "\"MergedWithNext\"", "MergedWithNext"},
    {"qwen", "\"use_regex\":false", "\"use_regex\":true", "Split before ByteLevel"},
    {"qwen", "think>\",\"single_word\":false", "think>\",\"single_word\":true",
     "\"<think>\" with \"single_word\""},
    {"qwen", "\"<think>\"", "\"<|im_end|>\"", "should have the id"},
    {"qwen", "\"<think>\"", "\"\"", "no \"content\""},
    {"smollm", "\"individual_digits\":true", "\"individual_digits\":false", "Digits before ByteLevel"},
    {"smollm", "\"unk_token\":null", "\"unk_token\":\"<|endoftext|>\"", "in place of the byte 0x00"},
    {"llama3", "\"TemplateProcessing\"", "\"RobertaProcessing\"", "the post-processor RobertaProcessing"},
    {"llama3", "}}],\"pair\"", "}},{\"SpecialToken\":{}}],\"pair\"", "more than a start token"},
    {"llama3", "\"ids\":[", "\"ids\":[3,", "start token"},
    {"gpt2", "\"added_tokens\":[", "\"added_tokens\":[{\"id\":0,\"content\":\"!\",\"special\":true},",
     "special token \"!\" as a piece"},
    {"gpt2", "\"!\":0", "\"!\":1", "no id of its own"},
    {"gpt2", "\"!\":0", "\"!\":-1", "no id of its own"},
    {"gpt2", "\"!\":0", "\"!\":2000000000", "no id of its own"},
    {"gpt2", "\"!\":0", "\"!\":0,\"!\":0", "duplicate"},
    {"gpt2", "\"merges\":[", "\"merges\":[\"q z\",", "merge 1, into \"qz\""},
    {"gpt2", "\"merges\":[", "\"merges\":[\"he\",", "merge 1 is not a pair"},
    {"qwen", "\"merges\":[", "\"merges\":[[\"h\",3],", "merge 1 is not a pair"},
    {"gpt2", "\"merges\"", "\"other\"", "no \"merges\""},
};

START_TEST(what_we_cannot_reproduce_or_is_damaged_is_named) {
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        const char *json = edited(EDITS[i].style, EDITS[i].old, EDITS[i].new);
        assert_contains(refusal_of(json, strlen(json), 0), EDITS[i].message);
    }
    const char *json = edited("qwen", "<think>", repeated("x", 257));
    assert_contains(refusal_of(json, strlen(json), 0), "more than 256 bytes");
}
END_TEST

START_TEST(a_cut_file_and_a_short_table_are_refused) {
    const char *json = small_bpe_json("llama3");
    for (size_t size = 0; size + 1 < strlen(json); size += 499)
        assert_contains(refusal_of(json, size, 0), "not whole JSON");
    assert_contains(refusal_of("[]", 2, 0), "no \"model\"");
    assert_contains(refusal_of(json, strlen(json), 300), "weights for only 300");
}
END_TEST

START_TEST(a_file_that_would_take_far_more_memory_than_its_size_is_refused) {
    const char *empties = formatted("[%s{}]", repeated(repeated("{},", 2000), 2001));
    assert_contains(refusal_of(empties, strlen(empties), 0), "at over 8000000 values");
    Buffer added = {0};
    buffer_puts(&added, "\"added_tokens\":[");
    /* Each has its number first, so no two share a path through the trie. */
    for (int i = 0, first = tokenizer_boundary(small_bpe("gpt2", (BpeOptions){0})); i < 4300; i++)
        buffer_printf(&added, "{\"id\":%d,\"content\":\"%-256d\"},", first + i, i);
    const char *json = edited("gpt2", "\"added_tokens\":[", added.data);
    buffer_free(&added);
    assert_contains(refusal_of(json, strlen(json), 0), "more than 1 MB of added tokens");
}
END_TEST

START_TEST(an_end_token_of_an_unusual_name_is_taken_by_its_id) {
    const char *json = edited("qwen", "<|endoftext|>", "<fin>");
    int32_t turn_end = tokenizer_find(small_bpe("qwen", (BpeOptions){0}), SYMBOL_TURN_END);
    const int32_t offers[] = {turn_end, 5, 1 << 30, TOKEN_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        Tokenizer tokenizer;
        Error error;
        assert_ok(bpe_from_json(json, strlen(json), (BpeOptions){"it", 0, offers[i]}, &tokenizer, &error),
                  error);
        ck_assert_int_eq(tokenizer_boundary(&tokenizer), i ? TOKEN_UNKNOWN : turn_end);
        tokenizer_free(&tokenizer);
    }
    ck_assert_int_ne(tokenizer_boundary(small_bpe("qwen", (BpeOptions){.boundary = turn_end})), turn_end);
}
END_TEST

Suite *tokens_bpe_json_suite(void) {
    Suite *suite = suite_create("tokens_bpe_json");
    TCase *tests = tcase_create("reading");
    tcase_add_test(tests, what_we_cannot_reproduce_or_is_damaged_is_named);
    tcase_add_test(tests, a_cut_file_and_a_short_table_are_refused);
    tcase_add_test(tests, a_file_that_would_take_far_more_memory_than_its_size_is_refused);
    tcase_add_test(tests, an_end_token_of_an_unusual_name_is_taken_by_its_id);
    suite_add_tcase(suite, tests);
    return suite;
}
