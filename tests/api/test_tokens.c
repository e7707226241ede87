#include "scrawl.h"
#include "store/examples.h"
#include "support/expect.h"
#include "support/models.h"

static scrawl_error error;

/* In the example model, whose characters are numbered in the order of their code points, 0 is a newline, 6 is
 * 中, and 7 is the last. */
static scrawl_model *example(void) {
    scrawl_model *model;
    assert_ok(scrawl_model_load(example_file("model", ""), &model, &error), error);
    return model;
}

START_TEST(a_text_becomes_as_many_ids_as_fit) {
    scrawl_model *model = example();
    int32_t ids[] = {-1, -1, -1, -1};
    size_t count;
    assert_ok(scrawl_tokenize(model, "中\n中", NULL, 0, &count, &error), error);
    ck_assert_uint_eq(count, 3);
    assert_ok(scrawl_tokenize(model, "中\n中", ids, 2, &count, &error), error);
    ck_assert_uint_eq(count, 3);
    ck_assert_mem_eq(ids, ((int32_t[]){6, 0, -1, -1}), sizeof ids);
    assert_ok(scrawl_tokenize(model, "中\n中", ids, 4, &count, &error), error);
    ck_assert_mem_eq(ids, ((int32_t[]){6, 0, 6, -1}), sizeof ids);
    assert_ok(scrawl_tokenize(model, "", ids, 4, &count, &error), error);
    ck_assert_uint_eq(count, 0);

    ck_assert_int_eq(scrawl_tokenize(model, "中Ж", ids, 4, &count, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "U+0416");
    ck_assert_int_eq(scrawl_tokenize(model, "中", ids, 4, NULL, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "`count` is NULL");
    scrawl_model_free(model);
}
END_TEST

START_TEST(ids_become_as_many_bytes_as_fit) {
    scrawl_model *model = example();
    const int32_t ids[] = {0, 6, 6};
    char text[] = "--------";
    size_t size;
    assert_ok(scrawl_detokenize(model, ids, 3, NULL, 0, &size, &error), error);
    ck_assert_uint_eq(size, 7);
    assert_ok(scrawl_detokenize(model, ids, 3, text, 2, &size, &error), error);
    ck_assert_uint_eq(size, 7);
    ck_assert_str_eq(text, "\n\xe4------");
    assert_ok(scrawl_detokenize(model, ids, 3, text, sizeof text, &size, &error), error);
    ck_assert_str_eq(text, "\n中中-");

    ck_assert_int_eq(scrawl_detokenize(model, (int32_t[]){7, 8}, 2, text, 8, &size, &error),
                     SCRAWL_BAD_USAGE);
    assert_contains(error.message, "the id at 1 is 8, and this model has ids from 0 to 7");
    ck_assert_int_eq(scrawl_detokenize(model, (int32_t[]){-1}, 1, text, 8, &size, NULL), SCRAWL_BAD_USAGE);
    scrawl_model_free(model);
}
END_TEST

/* The small model has a context of 5. */
static const struct {
    const char *settings;
    int count;
} windows[] = {{"", 1}, {"", 5}, {"pos=rope norm=rms ffn=swiglu dropout=0.5", 8}, {"mixer=sgu", 3}};

START_TEST(logits_are_those_of_the_reference) {
    int count = windows[_i].count;
    scrawl_model *model = small_model(windows[_i].settings, "");
    Array window = array_ids(1, count, 0, SMALL_VOCABULARY - 1, 1);
    int32_t ids[8];
    float logits[8 * SMALL_VOCABULARY];
    array_to_ids(window, ids);
    assert_ok(scrawl_logits(model, ids, count, NULL, logits, &error), error);
    ReferenceModel reference = reference_model(model);
    assert_close(array_of_floats(logits, 1, count, SMALL_VOCABULARY), reference_logits(&reference, window),
                 5e-5, "logits");
    scrawl_model_free(model);
}
END_TEST

START_TEST(logits_need_a_window_that_the_model_can_read) {
    scrawl_model *model = small_model("pos=learned", "");
    int32_t ids[6] = {0};
    float logits[6 * SMALL_VOCABULARY];
    for (int count = -1; count <= 6; count++)
        ck_assert_int_eq(scrawl_logits(model, ids, count, NULL, logits, NULL),
                         count >= 1 && count <= 5 ? SCRAWL_OK : SCRAWL_BAD_USAGE);
    ids[1] = SMALL_VOCABULARY;
    ck_assert_int_eq(scrawl_logits(model, ids, 2, NULL, logits, NULL), SCRAWL_BAD_USAGE);
    scrawl_model_free(model);
}
END_TEST

Suite *api_tokens_suite(void) {
    Suite *suite = suite_create("api_tokens");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, a_text_becomes_as_many_ids_as_fit);
    tcase_add_test(tests, ids_become_as_many_bytes_as_fit);
    tcase_add_loop_test(tests, logits_are_those_of_the_reference, 0, COUNT(windows));
    tcase_add_test(tests, logits_need_a_window_that_the_model_can_read);
    suite_add_tcase(suite, tests);
    return suite;
}
