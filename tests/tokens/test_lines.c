#include <stdlib.h>
#include <zlib.h>

#include "text/loading.h"

#include "base/buffer.h"

static const CorpusOptions LINES = {.text.lines = true, .validation_fraction = 0.1};

enum { COUNT = 20000 };

static const char *sorted_list(void) {
    Buffer list = {0};
    for (int i = 0; i < COUNT; i++)
        buffer_printf(&list, "%d\n", i);
    const char *path = temp_text("sorted", list.data);
    buffer_free(&list);
    return path;
}

typedef struct {
    int count, rises;
    double mean;
} Order;

static Order tick_off(char *text, int *seen) {
    Order order = {0};
    ck_assert(*text++ == '\n');
    for (long previous = 0; *text; text++) {
        long number = strtol(text, &text, 10);
        seen[number]++;
        order.rises += number > previous;
        order.mean += ((double)number - order.mean) / ++order.count;
        previous = number;
    }
    return order;
}

START_TEST(a_sorted_list_is_split_fairly_and_loses_no_line) {
    static int seen[COUNT];
    const Loaded *loaded = load(PATHS(sorted_list()), LINES);
    Order training = tick_off(loaded->training, seen), validation = tick_off(loaded->validation, seen);
    for (int i = 0; i < COUNT; i++)
        if (seen[i] != 1)
            ck_abort_msg("line %d is there %d times", i, seen[i]);
    ck_assert_int_eq(validation.count, COUNT / 10);
    /* Four standard deviations under a uniform shuffle. */
    ck_assert_double_eq_tol(validation.mean, COUNT / 2.0, 490);
    ck_assert_double_eq_tol(training.rises, training.count / 2.0, 155);
    ck_assert(strcmp(load(PATHS(sorted_list()), LINES)->validation, loaded->validation) == 0);
}
END_TEST

/* It is long enough to be dealt into piles. The checksums are of the ids from the first release's library. */
START_TEST(an_older_run_gets_a_long_list_in_the_order_that_it_began_with) {
    CorpusOptions options = LINES;
    options.text.first_split = true;
    const Corpus *corpus = &load(PATHS(sorted_list()), options)->corpus;
    ck_assert_uint_eq(crc32(0, corpus->training.ids, (unsigned)corpus->training.count), 0x456e5740);
    ck_assert_uint_eq(crc32(0, corpus->validation.ids, (unsigned)corpus->validation.count), 0xb4fdbeba);
}
END_TEST

START_TEST(blank_lines_go_and_files_do_not_run_together) {
    const char *const *paths = PATHS(temp_text("a", "\r\nann \r\n \t\r\n\r\nann"), temp_text("b", "ann\nbo"));
    const Loaded *loaded = load(paths, LINES);
    ck_assert_str_eq(loaded->training, "\nann\nann\nann\n");
    ck_assert_str_eq(loaded->validation, "\nbo\n");
    ck_assert(loaded->corpus.training.boundary == 0 && loaded->corpus.tokenizer.size == 5);
    assert_contains(refusal(PATHS(temp_text("c", "\n \n")), LINES, SCRAWL_BAD_INPUT), "is empty");
    assert_contains(refusal(PATHS(temp_text("d", "ann, bo, cleo\n")), LINES, SCRAWL_BAD_INPUT),
                    "only one line");
    assert_contains(load(PATHS(temp_path("d")), (CorpusOptions){.text = LINES.text})->notes, "only one line");
    loaded = load(PATHS(temp_text("e", "ann\nann\n")), LINES);
    ck_assert_str_eq(loaded->validation, "\nann\n");
    assert_contains(loaded->notes, "all 2 documents are the same");
}
END_TEST

START_TEST(a_pasted_list_is_the_clean_one) {
    const Loaded *clean = load(PATHS(temp_text("a", "Alder\nBirch\nRed\u00a0Oak\nYew\n")), LINES);
    const char *text = "  Alder\u00a0\n\u00a0 Birch \n\u00a0\n\tRed\u00a0Oak\u200b\n\u3000Yew";
    const Loaded *pasted = load(PATHS(temp_text("b", text)), LINES);
    ck_assert_str_eq(pasted->training, clean->training);
    ck_assert_str_eq(pasted->validation, clean->validation);
    assert_contains(formatted("%s%s", pasted->training, pasted->validation), "\nRed\u00a0Oak\n");
}
END_TEST

START_TEST(wide_ids_are_shuffled_whole) {
    const char *line = formatted("%s\n", distinct_characters(300));
    const Loaded *loaded = load(PATHS(temp_text("a", formatted("%sab", repeated(line, 9)))), LINES);
    ck_assert(strcmp(loaded->training, formatted("\n%s", repeated(line, 9))) == 0);
    ck_assert_str_eq(loaded->validation, "\nab\n");
}
END_TEST

START_TEST(scoring_a_validation_file_sees_the_same_order) {
    const char *path = sorted_list();
    const Corpus *corpus =
        &load(PATHS(temp_text("a", "1\n2\n")), (CorpusOptions){.text = LINES.text, .validation_path = path})
             ->corpus;
    Tokens tokens;
    Error error;
    assert_ok(
        text_load(&(TextSource){.path = path}, 1, &LINES.text, &corpus->tokenizer, NULL, &tokens, &error),
        error);
    ck_assert_uint_eq(tokens.count, corpus->validation.count);
    ck_assert(memcmp(tokens.ids, corpus->validation.ids, tokens.count) == 0);
    tokens_free(&tokens);
}
END_TEST

Suite *tokens_lines_suite(void) {
    Suite *suite = suite_create("tokens_lines");
    TCase *tests = tcase_create("lines");
    tcase_add_test(tests, a_sorted_list_is_split_fairly_and_loses_no_line);
    tcase_add_test(tests, an_older_run_gets_a_long_list_in_the_order_that_it_began_with);
    tcase_add_test(tests, blank_lines_go_and_files_do_not_run_together);
    tcase_add_test(tests, a_pasted_list_is_the_clean_one);
    tcase_add_test(tests, wide_ids_are_shuffled_whole);
    tcase_add_test(tests, scoring_a_validation_file_sees_the_same_order);
    suite_add_tcase(suite, tests);
    return suite;
}
