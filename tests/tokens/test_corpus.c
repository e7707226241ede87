#include "text/loading.h"

#include "base/sizes.h"
#include "text/limits.h"

static const CorpusOptions TENTH = {.validation_fraction = 0.1};

START_TEST(validation_is_the_end_of_each_file) {
    const Loaded *loaded = load(
        PATHS(temp_text("a", "bbbbbbbbbA"), temp_text("none", ""), temp_text("b", "aaaaaaaaaaaaaaaaaab\n")),
        TENTH);
    ck_assert_str_eq(loaded->training, "bbbbbbbbbaaaaaaaaaaaaaaaaaa");
    ck_assert_str_eq(loaded->validation, "A\nb\n");
    ck_assert_int_eq(loaded->corpus.tokenizer.size, 4);
    ck_assert_mem_eq(loaded->corpus.tokenizer.symbols, ((uint32_t[]){'\n', 'A', 'a', 'b'}),
                     4 * sizeof(uint32_t));
    assert_contains(loaded->notes, "lacks 3 of the 4 validation characters");
    assert_contains(loaded->notes, "none is empty");
}
END_TEST

START_TEST(a_share_that_is_whole_is_exact) {
    const Loaded *loaded =
        load(PATHS(temp_text("a", repeated("x", 90))), (CorpusOptions){.validation_fraction = 0.3});
    ck_assert_uint_eq(loaded->corpus.validation.count, 27);
}
END_TEST

START_TEST(a_validation_file_replaces_the_split) {
    const char *text = temp_text("a", "abababababab");
    CorpusOptions options = {.validation_path = temp_text("v", "aéé!"), .validation_fraction = 0.1};
    const Loaded *loaded = load(PATHS(text), options);
    ck_assert_str_eq(loaded->training, "abababababab");
    ck_assert_str_eq(loaded->validation, "aéé!");
    ck_assert_int_eq(loaded->corpus.input_count, 2);
    assert_contains(loaded->notes, "lacks 3 of the 4 validation characters");
    assert_contains(loaded->notes, "'é' (U+00E9), '!' (U+0021)");
    assert_contains(load(PATHS(text), (CorpusOptions){.validation_path = text})->notes, "the same as");
}
END_TEST

START_TEST(too_little_text_is_refused) {
    const char *text = temp_text("a", "abcdef");
    assert_contains(refusal(PATHS(text), TENTH, SCRAWL_BAD_INPUT), "`val-fraction`");
    assert_contains(
        refusal(PATHS(text), (CorpusOptions){.validation_path = temp_text("v", "")}, SCRAWL_BAD_INPUT),
        "v is empty");
    assert_contains(
        refusal(PATHS(text), (CorpusOptions){.validation_path = temp_text("v", "a")}, SCRAWL_BAD_INPUT),
        "v is too short");
    assert_contains(refusal(PATHS(temp_text("e", ""), temp_path("e")), TENTH, SCRAWL_BAD_INPUT), "is empty");
    assert_contains(refusal(PATHS(text), (CorpusOptions){.validation_fraction = 1}, SCRAWL_BAD_USAGE),
                    "below 1");
    assert_contains(refusal(PATHS(NULL), TENTH, SCRAWL_BAD_USAGE), "no text");
}
END_TEST

START_TEST(checksums_tell_which_input_changed) {
    const char *const *paths = PATHS(temp_text("a", "123456789"), temp_text("b", "ab"));
    const Corpus *before = &load(paths, (CorpusOptions){0})->corpus;
    ck_assert_uint_eq(before->inputs[0].checksum, 0xcbf43926); /* CRC-32's published check value */
    ck_assert_uint_eq(before->inputs[0].characters, 9);
    ck_assert_str_eq(before->inputs[1].path, paths[1]);
    temp_text("b", "ba");
    const Corpus *after = &load(paths, (CorpusOptions){0})->corpus;
    ck_assert_uint_eq(after->inputs[0].checksum, before->inputs[0].checksum);
    ck_assert_uint_ne(after->inputs[1].checksum, before->inputs[1].checksum);
    ck_assert_uint_ne(after->checksum, before->checksum);
}
END_TEST

static const int SIZES[] = {256, 257, 5000, TEXT_MAX_VOCABULARY};

START_TEST(ids_widen_only_when_they_must) {
    const char *text = formatted("%s%s", repeated("ba", 3000), distinct_characters(SIZES[_i] - 2));
    const Loaded *loaded = load(PATHS(temp_text("a", text)), TENTH);
    ck_assert_int_eq(loaded->corpus.tokenizer.size, SIZES[_i]);
    ck_assert_int_eq(loaded->corpus.training.id_bytes, SIZES[_i] <= 256 ? 1 : 2);
    ck_assert(strcmp(formatted("%s%s", loaded->training, loaded->validation), text) == 0);
}
END_TEST

START_TEST(ids_narrow_again_when_the_boilerplate_had_the_rare_characters) {
    const char *book = repeated("ab", 3000);
    const char *text =
        formatted("%s\n*** START OF THE PROJECT GUTENBERG EBOOK ***\n%s", distinct_characters(300), book);
    const Loaded *loaded = load(PATHS(temp_text("a", text)), (CorpusOptions){0});
    ck_assert_int_eq(loaded->corpus.training.id_bytes, 1);
    ck_assert(strcmp(loaded->training, book) == 0);
}
END_TEST

START_TEST(the_vocabulary_has_a_limit) {
    const char *path = temp_text("a", distinct_characters(TEXT_MAX_VOCABULARY + 1));
    assert_contains(refusal(PATHS(path), TENTH, SCRAWL_BAD_INPUT), "more than 65535 distinct");
}
END_TEST

START_TEST(a_base_vocabulary_is_extended) {
    const char *old = temp_text("old", formatted("bd%s", distinct_characters(254)));
    const Tokenizer *base = &load(PATHS(old), (CorpusOptions){0})->corpus.tokenizer;
    CorpusOptions options = {.base = base, .validation_path = temp_text("v", "dz")};
    const Loaded *loaded = load(PATHS(temp_text("new", "abc")), options);
    ck_assert_int_eq(loaded->corpus.tokenizer.size, 259);
    ck_assert_int_eq(tokenizer_find(&loaded->corpus.tokenizer, 'd'), 3);
    ck_assert_str_eq(loaded->training, "abc");
    assert_contains(loaded->notes, "lacks 1 of the 2 validation characters");
    options.text.bytes = true;
    assert_contains(refusal(PATHS(old), options, SCRAWL_BAD_USAGE), "`tokenizer=char`");
}
END_TEST

/* At 256 symbols the last id has every bit of a byte set, and must not be taken for unknown. */
START_TEST(scoring_marks_what_the_vocabulary_lacks) {
    int size = 255 + _i;
    const char *known = distinct_characters(size);
    const Tokenizer *tokenizer = &load(PATHS(temp_text("a", known)), (CorpusOptions){0})->corpus.tokenizer;
    const char *path = temp_text("b", formatted("?%s", known + 4 * (size_t)(size - 1)));
    Tokens tokens;
    Error error;
    int32_t ids[2];
    assert_ok(text_load(&(TextSource){.path = path}, 1, &(TextOptions){0}, tokenizer, NULL, &tokens, &error),
              error);
    ck_assert_uint_eq(tokens.count, 2);
    tokens_read(&tokens, 0, 2, ids);
    ck_assert_int_eq(ids[0], TOKEN_UNKNOWN);
    ck_assert_int_eq(ids[1], size - 1);
    tokens_free(&tokens);
}
END_TEST

Suite *tokens_corpus_suite(void) {
    Suite *suite = suite_create("tokens_corpus");
    TCase *tests = tcase_create("corpus");
    tcase_add_test(tests, validation_is_the_end_of_each_file);
    tcase_add_test(tests, a_share_that_is_whole_is_exact);
    tcase_add_test(tests, a_validation_file_replaces_the_split);
    tcase_add_test(tests, too_little_text_is_refused);
    tcase_add_test(tests, checksums_tell_which_input_changed);
    tcase_add_loop_test(tests, ids_widen_only_when_they_must, 0, COUNT_OF(SIZES));
    tcase_add_test(tests, ids_narrow_again_when_the_boilerplate_had_the_rare_characters);
    tcase_add_test(tests, the_vocabulary_has_a_limit);
    tcase_add_test(tests, a_base_vocabulary_is_extended);
    tcase_add_loop_test(tests, scoring_marks_what_the_vocabulary_lacks, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
