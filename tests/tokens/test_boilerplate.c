#include "text/loading.h"

#include "base/sizes.h"

#define HEADER "The Project Gutenberg eBook of Tales\n\nTitle: Tales™\n\n"
#define START "*** START OF THE PROJECT GUTENBERG EBOOK TALES ***\n\n\n"
#define BOOK "  Once upon a time.\n\n* * *\n\nEnd of the tale.\n"
#define END "\n\n*** END OF THE PROJECT GUTENBERG EBOOK TALES ***\n\n"
#define LICENCE "Terms of use™.\nand hear about new eBooks.\n\n"

static const char *const WRAPPED[] = {
    HEADER START BOOK END LICENCE,
    HEADER START BOOK,
    BOOK END "Any licence at all.",
    "Title: Tales\n***START OF THIS PROJECT GUTENBERG EBOOK A LONG\nTITLE***\n" BOOK END,
    HEADER START BOOK "\nEnd of Project Gutenberg’s Tales, by A.\nN. Other\n" END LICENCE,
    HEADER START BOOK "\nEnde dieses Projekt Gutenberg Etextes\n" END LICENCE,
    HEADER "***START**THE SMALL PRINT!**\nTerms\n*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*END*\n" BOOK
           "\nEnd of The Project Gutenberg Etext of Tales\n",
    HEADER START BOOK END "***START**THE SMALL PRINT!**\nTerms\n*END THE SMALL PRINT!*END*\n",
    HEADER START BOOK "***START**THE SMALL PRINT!**\nTerms\n*END THE SMALL PRINT!*END*\n",
};

START_TEST(only_the_book_is_left) {
    const Loaded *loaded = load(PATHS(temp_text("wrapped", WRAPPED[_i])), (CorpusOptions){0});
    const Loaded *bare = load(PATHS(temp_text("bare", BOOK)), (CorpusOptions){0});
    ck_assert_str_eq(loaded->training, BOOK);
    ck_assert_int_eq(loaded->corpus.tokenizer.size, bare->corpus.tokenizer.size);
    assert_contains(loaded->notes, "`keep-boilerplate`");
    ck_assert_str_eq(bare->notes, "");
    ck_assert_str_eq(read_back(temp_path("wrapped"), (TextOptions){.keep_boilerplate = true}), WRAPPED[_i]);
}
END_TEST

START_TEST(texts_joined_by_cat_all_survive) {
    const char *own = repeated("My own words.\n", 100), *book = WRAPPED[0];
    const char *path = temp_text("joined", formatted("%s%s%s%s%s%s", own, book, book, own, book, own));
    ck_assert(strcmp(read_back(path, (TextOptions){0}),
                     formatted("%s" BOOK BOOK "%s" BOOK "%s", own, own, own)) == 0);
}
END_TEST

START_TEST(a_stray_marker_takes_no_long_text_with_it) {
    const char *own = repeated("My own words.\n", 4000);
    const char *path = temp_text("stray", formatted("%s" START "%s" END "%s", own, own, own));
    ck_assert(strcmp(read_back(path, (TextOptions){0}), repeated(own, 3)) == 0);
}
END_TEST

START_TEST(an_essay_about_the_project_is_untouched) {
    const char *essay =
        "Project Gutenberg is old.\nEnd of Project Gutenberg? Never.\nStart of the Project Gutenberg era\n";
    ck_assert_str_eq(read_back(temp_text("essay", essay), (TextOptions){0}), essay);
}
END_TEST

START_TEST(bytes_keep_it_and_say_so) {
    const Loaded *loaded = load(PATHS(temp_text("book", WRAPPED[0])), (CorpusOptions){.text.bytes = true});
    ck_assert_str_eq(loaded->training, WRAPPED[0]);
    assert_contains(loaded->notes, "keeps its Project Gutenberg");
}
END_TEST

Suite *tokens_boilerplate_suite(void) {
    Suite *suite = suite_create("tokens_boilerplate");
    TCase *tests = tcase_create("boilerplate");
    tcase_add_loop_test(tests, only_the_book_is_left, 0, COUNT_OF(WRAPPED));
    tcase_add_test(tests, texts_joined_by_cat_all_survive);
    tcase_add_test(tests, a_stray_marker_takes_no_long_text_with_it);
    tcase_add_test(tests, an_essay_about_the_project_is_untouched);
    tcase_add_test(tests, bytes_keep_it_and_say_so);
    suite_add_tcase(suite, tests);
    return suite;
}
