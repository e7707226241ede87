/* Cutting, splitting and streaming collections. A | in an expected text is the boundary token. */
#include "text/loading.h"

#include "base/sizes.h"
#include "text/decoder.h"
#include "tokens/split.h"

static const CorpusOptions FILES = {.text.documents = true, .validation_fraction = 0.1};

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static const char *short_files(int count) {
    for (int i = 0; i < count; i++)
        temp_text(formatted("in/%02d", i), formatted("speech %02d [END]", i));
    return temp_path("in");
}

START_TEST(from_ten_files_on_validation_takes_whole_ones) {
    const Loaded *loaded =
        load(PATHS(short_files(WHOLE_FILES - 1)), (CorpusOptions){.validation_fraction = 0.1});
    ck_assert_str_eq(loaded->validation, repeated("]\n", WHOLE_FILES - 1));
    loaded = load(PATHS(short_files(WHOLE_FILES)), (CorpusOptions){.validation_fraction = 0.1});
    ck_assert_int_eq(occurrences(loaded->training, " [END]\n"), 9);
    ck_assert_uint_eq(strlen(loaded->validation), strlen("speech 00 [END]\n"));
    assert_lacks(loaded->training, loaded->validation);
    ck_assert(!loaded->corpus.training.documents);
}
END_TEST

START_TEST(a_book_among_short_files_is_trained_on) {
    short_files(12);
    for (int i = 0; i < 20; i++) {
        const char *book = repeated(formatted("chapter %d\n", i), 300);
        temp_text("in/book", book);
        const Loaded *loaded = load(PATHS(temp_path("in")), (CorpusOptions){.validation_fraction = 0.3});
        assert_contains(loaded->training, book);
        assert_contains(loaded->notes, "validation takes 4 of the 13 files whole");
    }
}
END_TEST

START_TEST(only_several_files_get_line_breaks) {
    ck_assert_str_eq(read_back(temp_text("in/a", "one"), (TextOptions){0}), "one");
    ck_assert_str_eq(read_back(temp_path("in"), (TextOptions){0}), "one");
    temp_text("in/b", "two\n");
    temp_text("in/c", "three");
    ck_assert_str_eq(read_back(temp_path("in"), (TextOptions){0}), "one\ntwo\nthree\n");
    ck_assert_str_eq(read_back(temp_path("in"), (TextOptions){.bytes = true}), "one\ntwo\nthree\n");
}
END_TEST

/* It is the only file small enough for the share. */
START_TEST(a_file_with_nothing_to_predict_does_not_validate) {
    temp_text("in/blank", "\n");
    const Loaded *loaded =
        load(PATHS(short_files(WHOLE_FILES)), (CorpusOptions){.validation_fraction = 0.01});
    assert_contains(loaded->validation, " [END]\n");
}
END_TEST

/* The list's two texts and its checksum are those that the first release's library gives. */
START_TEST(an_older_run_gets_the_split_that_it_began_with) {
    CorpusOptions options = {.text.first_split = true, .validation_fraction = 0.1};
    const Loaded *loaded = load(PATHS(short_files(12)), options);
    ck_assert_str_eq(loaded->validation, repeated("D]", 12));
    assert_contains(loaded->training, "speech 00 [ENspeech 01");
    options = (CorpusOptions){.text = {.lines = true, .first_split = true}, .validation_fraction = 0.3};
    loaded = load(PATHS(temp_text("list", " ann \nbo\nann\n\ncleo\nbo\ndan\neve\nbo\nfay\ngus")), options);
    ck_assert_str_eq(loaded->training, "gus\ndan\n ann\nbo\nfay\nbo\ncleo\n");
    ck_assert_str_eq(loaded->validation, "bo\nann\neve\n");
    ck_assert(loaded->corpus.checksum == 0x3cf0c0a1 && !loaded->corpus.training.documents);
}
END_TEST

START_TEST(documents_stand_between_boundaries_that_no_text_can_spell) {
    temp_text("in/a", "\n\n  one\n  two \n\n");
    temp_text("in/b", END_OF_TEXT);
    temp_text("in/blank", " \n");
    const Loaded *loaded = load(PATHS(temp_path("in")), (CorpusOptions){.text.documents = true});
    const Corpus *corpus = &loaded->corpus;
    assert_contains(loaded->training, "|one\n  two|");
    assert_contains(loaded->training, "|" END_OF_TEXT "|");
    ck_assert(corpus->training.documents && corpus->training.boundary == corpus->tokenizer.size - 1);
    ck_assert(corpus->training_documents == 2 && corpus->training_characters == 9 + 13 + 3);
    ck_assert_str_eq(read_back(temp_path("in/a"), (TextOptions){.documents = true, .bytes = true}),
                     "|\n\n  one\n  two \n\n|");
}
END_TEST

/* Each text comes in three copies, for documents, lines and whole files. */
START_TEST(identical_ones_fall_on_one_side) {
    for (int i = 0; i < 60; i++)
        temp_text(formatted("in/%02d", i), formatted("<%02d>\n", i % 20));
    CorpusOptions options = {.text = {.documents = _i == 0, .lines = _i == 1}, .validation_fraction = 0.25};
    const Loaded *loaded = load(PATHS(temp_path("in")), options);
    for (int i = 0; i < 20; i++) {
        int trained = occurrences(loaded->training, formatted("<%02d>", i));
        ck_assert(trained % 3 == 0 && trained + occurrences(loaded->validation, formatted("<%02d>", i)) == 3);
    }
    ck_assert_int_eq(occurrences(loaded->validation, "<"), 15);
}
END_TEST

START_TEST(a_named_validation_text_is_cut_alike) {
    CorpusOptions options = {.text.separator = ";", .validation_path = temp_text("v", "c;c;c")};
    const Loaded *loaded = load(PATHS(temp_text("a", "a;a")), options);
    ck_assert_str_eq(loaded->training, "|a|a|");
    ck_assert_str_eq(loaded->validation, "|c|c|c|");
    ck_assert(loaded->corpus.training_documents == 2 && loaded->corpus.validation_documents == 3);
}
END_TEST

START_TEST(options_that_clash_and_too_few_documents_are_refused) {
    const char *const *paths = PATHS(temp_text("a", "a,b\n1,2\n"));
    const TextOptions clashes[] = {{.lines = true, .documents = true},
                                   {.lines = true, .separator = ","},
                                   {.lines = true, .field = "a"},
                                   {.separator = ",", .field = "a"}};
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        assert_contains(refusal(paths, (CorpusOptions){.text = clashes[i]}, SCRAWL_BAD_USAGE),
                        "drop one of them");
    assert_contains(refusal(paths, FILES, SCRAWL_BAD_INPUT), "only one document");
    assert_contains(load(paths, (CorpusOptions){.text.separator = "---"})->notes,
                    "never has the separator '---'");
}
END_TEST

typedef struct {
    const Tokenizer *tokenizer;
    Buffer texts, tokens;
} Seen;

static Status see(void *context, const Document *document, Error *error) {
    Seen *seen = context;
    ck_assert_uint_eq(strlen(document->text), document->size);
    buffer_printf(&seen->texts, "[%s]", document->text);
    buffer_puts(&seen->tokens, spelled(seen->tokenizer, &document->tokens));
    return strcmp(document->text, "stop") ? SCRAWL_OK : FAIL(error, SCRAWL_STOPPED, "enough");
}

/* Gives each text in brackets, and the tokens in `tokens` unless that is NULL. */
static const char *streamed(const char *path, TextOptions options, bool with_boundary, Status expected,
                            const char **tokens) {
    const char *letters = temp_text("letters", "abcdefghijklmnopqrstuvwxyz-\n 1%é\\.");
    Seen seen = {
        .tokenizer =
            &load(PATHS(letters), (CorpusOptions){.text.documents = with_boundary})->corpus.tokenizer};
    Error error;
    ck_assert_int_eq(
        text_each(&(TextSource){.path = path}, 1, &options, seen.tokenizer, NULL, see, &seen, &error),
        expected);
    const char *texts = formatted("%s", buffer_text(&seen.texts));
    if (tokens)
        *tokens = formatted("%s", buffer_text(&seen.tokens));
    buffer_free(&seen.texts);
    buffer_free(&seen.tokens);
    return texts;
}

static const struct {
    const char *separator, *text, *documents;
} CUTS[] = {
    {"---", "a --- b\n---\n---\nc\n---\n", "[a][b][c]"},
    {"\\n%\\n", "%\na 1%\n% \n%\r\nb\n%", "[a 1%][b]"},
    {"\\n\\n", "a\nb\n \t\nc\n\n\n\nd", "[a\nb][c][d]"},
    {"\n\n", "a\n\nb", "[a][b]"},
    {"e\u0301", "aébe\u0301c", "[a][b][c]"},
    {"\\\\n", "a\\nb\nc", "[a][b\nc]"},
    {"aab", "xaaaby", "[xa][y]"},
};

START_TEST(a_separator_cuts_alike_whether_the_text_is_kept_or_streamed) {
    TextOptions options = {.separator = CUTS[_i].separator};
    const char *path = temp_text("a", CUTS[_i].text);
    ck_assert_str_eq(streamed(path, options, true, SCRAWL_OK, NULL), CUTS[_i].documents);
    const char *kept = read_back(path, options);
    ck_assert_uint_eq(strlen(kept) - 1,
                      strlen(CUTS[_i].documents) - (size_t)occurrences(CUTS[_i].documents, "["));
    for (const char *at = CUTS[_i].documents; *at; at = strchr(at, ']') + 1)
        assert_contains(kept, formatted("|%.*s|", (int)strcspn(at + 1, "]"), at + 1));
}
END_TEST

START_TEST(a_separator_may_cross_blocks) {
    for (int size = DECODER_BLOCK - 8; size <= DECODER_BLOCK; size++) {
        const char *path = temp_text("a", formatted("%s\n--- \nb", repeated("a", size)));
        ck_assert_str_eq(streamed(path, (TextOptions){.separator = "\\n---\\n"}, true, SCRAWL_OK, NULL) +
                             size + 1,
                         "][b]");
    }
}
END_TEST

START_TEST(a_stream_keeps_the_order_and_takes_the_models_boundary) {
    const char *tokens, *lines = temp_text("a", "z\n\n b \nz\na"), *table = temp_text("t", "n,w\n1,z\n2,a\n");
    ck_assert_str_eq(streamed(lines, (TextOptions){0}, true, SCRAWL_OK, &tokens), "[z][b][z][a]");
    ck_assert_str_eq(tokens, "\nz\n\nb\n\nz\n\na\n");
    streamed(table, (TextOptions){.field = "w"}, true, SCRAWL_OK, &tokens);
    ck_assert_str_eq(tokens, "|z||a|");
    streamed(table, (TextOptions){.field = "w"}, false, SCRAWL_OK, &tokens);
    ck_assert_str_eq(tokens, "\nz\n\na\n");
    ck_assert_str_eq(streamed(lines, (TextOptions){.documents = true}, true, SCRAWL_OK, NULL),
                     "[z\n\n b \nz\na]");
}
END_TEST

/* The fault lies blocks after the line that stops the visitor, so a reader that streams never meets it. */
START_TEST(a_document_is_handed_over_before_the_rest_is_read) {
    const char *path = temp_text("a", formatted("w\nstop\n%s\xff", repeated("a\n", 2 * DECODER_BLOCK)));
    ck_assert_str_eq(streamed(path, (TextOptions){.lines = true}, false, SCRAWL_STOPPED, NULL), "[w][stop]");
    ck_assert_str_eq(streamed(path, (TextOptions){.field = "w"}, true, SCRAWL_STOPPED, NULL), "[stop]");
}
END_TEST

START_TEST(bpe_learns_from_the_training_part_and_keeps_the_boundaries) {
    CorpusOptions options = {.text = {.lines = _i, .separator = _i ? "" : "\\n"},
                             .validation_path = temp_text("v", repeated("zzzz\n", 50)),
                             .bpe_size = 1000};
    const Loaded *loaded = load(PATHS(temp_text("a", repeated("café.\n", 20))), options);
    const Corpus *corpus = &loaded->corpus;
    ck_assert_str_eq(loaded->training + 1, repeated(_i ? "café.\n" : "café.|", 20));
    ck_assert(corpus->training_characters == 121 && corpus->training.count == 61);
    ck_assert(corpus->validation_characters == 251 && corpus->validation.count == 251);
    ck_assert_int_eq(corpus->training.boundary, token_at(&corpus->training, 0));
    assert_contains(loaded->notes, "of the 1000 tokens of `vocab-size`");
}
END_TEST

Suite *tokens_documents_suite(void) {
    Suite *suite = suite_create("tokens_documents");
    TCase *tests = tcase_create("documents");
    tcase_add_test(tests, from_ten_files_on_validation_takes_whole_ones);
    tcase_add_test(tests, a_book_among_short_files_is_trained_on);
    tcase_add_test(tests, only_several_files_get_line_breaks);
    tcase_add_test(tests, a_file_with_nothing_to_predict_does_not_validate);
    tcase_add_test(tests, an_older_run_gets_the_split_that_it_began_with);
    tcase_add_test(tests, documents_stand_between_boundaries_that_no_text_can_spell);
    tcase_add_loop_test(tests, identical_ones_fall_on_one_side, 0, 3);
    tcase_add_test(tests, a_named_validation_text_is_cut_alike);
    tcase_add_test(tests, options_that_clash_and_too_few_documents_are_refused);
    tcase_add_loop_test(tests, a_separator_cuts_alike_whether_the_text_is_kept_or_streamed, 0,
                        COUNT_OF(CUTS));
    tcase_add_test(tests, a_separator_may_cross_blocks);
    tcase_add_test(tests, a_stream_keeps_the_order_and_takes_the_models_boundary);
    tcase_add_test(tests, a_document_is_handed_over_before_the_rest_is_read);
    tcase_add_loop_test(tests, bpe_learns_from_the_training_part_and_keeps_the_boundaries, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
