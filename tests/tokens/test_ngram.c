#include <math.h>

#include "text/loading.h"

#include "base/random.h"
#include "tokens/ngram.h"

static double loss_of(const char *training, const char *validation) {
    CorpusOptions options = {.validation_path = temp_text("validation", validation)};
    double loss = 0;
    Error error;
    assert_ok(ngram_loss(&load(PATHS(temp_text("training", training)), options)->corpus, &loss, &error),
              error);
    return loss;
}

/* The value is from a Python model that builds its continuation counts from sets of strings. */
START_TEST(the_loss_is_that_of_kneser_ney) {
    double loss = loss_of("the cat sat on the mat and the rat sat on the cat. ", "the bat sat on a hat. ");
    ck_assert_double_eq_tol(loss, 1.2802766649962356, 1e-12);
}
END_TEST

static const char *random_letters(uint64_t stream, int count) {
    char *text = repeated("a", count);
    for (int i = 0; i < count; i++)
        text[i] = (char)('a' + random_bits(stream, (uint64_t)i) % 3);
    return text;
}

START_TEST(the_loss_approaches_the_entropy_of_the_source) {
    ck_assert_double_eq_tol(loss_of(random_letters(1, 100000), random_letters(2, 10000)), log(3), 0.01);
    ck_assert_double_lt(loss_of(repeated("aaaab", 5000), repeated("aaaab", 2000)), 0.001);
}
END_TEST

START_TEST(the_end_of_a_long_text_is_counted_too) {
    const char *training =
        formatted("%s%s", repeated("abababab", NGRAM_MAX_TRAINING / 8), repeated("cd", 20000));
    ck_assert_double_lt(loss_of(training, repeated("cd", 1000)), 0.01);
}
END_TEST

Suite *tokens_ngram_suite(void) {
    Suite *suite = suite_create("tokens_ngram");
    TCase *tests = tcase_create("ngram");
    tcase_add_test(tests, the_loss_is_that_of_kneser_ney);
    tcase_add_test(tests, the_loss_approaches_the_entropy_of_the_source);
    tcase_add_test(tests, the_end_of_a_long_text_is_counted_too);
    suite_add_tcase(suite, tests);
    return suite;
}
