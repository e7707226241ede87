/* Loading, saving, scoring and sampling, through the public headers. */
#include "cli/tiny_run.h"
#include "scrawl.h"
#include "support/program.h"

static scrawl_error error;

static scrawl_model *tiny_model(const char *flags) {
    scrawl_model *model;
    assert_ok(scrawl_model_load(tiny_run("abcde", flags), &model, &error), error);
    return model;
}

static const char *sampled(scrawl_sampler *sampler, const char *prompt) {
    const char *text;
    size_t size;
    assert_ok(scrawl_sample(sampler, prompt, &text, &size, &error), error);
    ck_assert_uint_eq(size, strlen(text));
    return text;
}

static void set(scrawl_sampler *sampler, const char *name, const char *value) {
    assert_ok(scrawl_sampler_set(sampler, name, value, &error), error);
}

START_TEST(a_model_describes_itself_and_is_saved_as_it_was_loaded) {
    scrawl_model *model = tiny_model("--steps 1");
    ck_assert_int_eq(scrawl_model_vocabulary_size(model), 5);
    /* Tokens and positions, three norms, and a block's 4 + 8 squares of the width. */
    ck_assert_uint_eq(scrawl_model_parameter_count(model), (5 + 8 + 3) * 16 + 12 * 16 * 16);
    char width[8];
    assert_ok(scrawl_settings_get(scrawl_model_settings(model), "width", width, sizeof width, &error), error);
    ck_assert_str_eq(width, "16");
    assert_ok(scrawl_model_save(model, temp_path("copy"), &error), error);
    ck_assert(same_content(temp_path("copy"), temp_path("run/model.safetensors")));
    scrawl_model_free(model);

    ck_assert_int_eq(scrawl_model_load(temp_path("text.txt"), &model, NULL), SCRAWL_BAD_INPUT);
    ck_assert_ptr_null(model);
    scrawl_model_free(model);
}
END_TEST

START_TEST(a_string_scores_like_its_file) {
    scrawl_model *model = tiny_model("--steps 1");
    const char *text = "abcdeedcbaabc", *path = temp_text("other", text);
    scrawl_score file, string;
    assert_ok(scrawl_score_files(model, &path, 1, NULL, NULL, &file, &error), error);
    assert_ok(scrawl_score_string(model, text, NULL, NULL, &string, &error), error);
    ck_assert_double_eq(string.loss, file.loss);
    ck_assert_int_eq(string.characters, 12);
    ck_assert_int_eq(scrawl_score_string(model, "a", NULL, NULL, &string, NULL), SCRAWL_BAD_INPUT);
    ck_assert_int_eq(scrawl_score_string(model, "aZ", NULL, NULL, &string, NULL), SCRAWL_BAD_INPUT);
    scrawl_model_free(model);
}
END_TEST

static int stop_at_the_third(void *context, const char *piece, size_t size) {
    ck_assert(piece && size > 0);
    return ++*(int *)context == 3;
}

START_TEST(a_sampler_continues_prompts_and_repeats_under_a_seed) {
    scrawl_model *model = tiny_model("");
    scrawl_sampler *sampler;
    assert_ok(scrawl_sampler_new(model, NULL, NULL, &sampler, &error), error);
    int pieces = 0;
    ck_assert_int_eq(scrawl_sample_stream(sampler, "a", stop_at_the_third, &pieces, NULL), SCRAWL_STOPPED);
    ck_assert_int_eq(pieces, 3);

    set(sampler, "temperature", "0");
    set(sampler, "length", "2");
    ck_assert_int_eq(scrawl_sampler_set(sampler, "temperature", "-1", NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_sampler_set(sampler, "colour", "1", NULL), SCRAWL_BAD_USAGE);
    ck_assert_str_eq(sampled(sampler, sampled(sampler, "a")), "abcde");
    set(sampler, "count", "2");
    ck_assert_str_eq(sampled(sampler, "b"), "bcd\nbcd");

    set(sampler, "temperature", "100");
    set(sampler, "length", "30");
    set(sampler, "seed", "9");
    const char *first = formatted("%s", sampled(sampler, NULL));
    ck_assert_str_ne(sampled(sampler, NULL), first);
    set(sampler, "seed", "9");
    ck_assert_str_eq(sampled(sampler, NULL), first);
    scrawl_sampler_free(sampler);
    scrawl_model_free(model);
}
END_TEST

Suite *api_model_suite(void) {
    Suite *suite = suite_create("api_model");
    TCase *tests = tcase_create("model");
    tcase_add_test(tests, a_model_describes_itself_and_is_saved_as_it_was_loaded);
    tcase_add_test(tests, a_string_scores_like_its_file);
    tcase_add_test(tests, a_sampler_continues_prompts_and_repeats_under_a_seed);
    suite_add_tcase(suite, tests);
    return suite;
}
