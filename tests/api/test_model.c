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

static void refused(scrawl_status status, const char *function, const char *argument) {
    ck_assert_int_eq(status, SCRAWL_BAD_USAGE);
    assert_contains(error.message, formatted("scrawl_%s: `%s` is NULL", function, argument));
}

START_TEST(a_missing_argument_is_named) {
    scrawl_model *model = tiny_model("--steps 1"), *other = model;
    refused(scrawl_model_load(NULL, &other, &error), "model_load", "path");
    ck_assert_ptr_null(other);
    refused(scrawl_model_load("x", NULL, &error), "model_load", "model");
    refused(scrawl_model_save(NULL, temp_path("copy"), &error), "model_save", "model");
    refused(scrawl_model_save(model, NULL, &error), "model_save", "path");

    scrawl_score score;
    const char *text = NULL;
    refused(scrawl_score_string(NULL, "ab", NULL, NULL, &score, &error), "score_string", "model");
    refused(scrawl_score_string(model, NULL, NULL, NULL, &score, &error), "score_string", "text");
    refused(scrawl_score_string(model, "ab", NULL, NULL, NULL, &error), "score_string", "score");
    refused(scrawl_score_files(model, NULL, 1, NULL, NULL, &score, &error), "score_files", "paths");
    refused(scrawl_score_files(model, &text, 1, NULL, NULL, &score, &error), "score_files", "paths[i]");

    scrawl_sampler *sampler;
    refused(scrawl_sampler_new(NULL, NULL, NULL, &sampler, &error), "sampler_new", "model");
    refused(scrawl_sampler_set(sampler, "seed", "1", &error), "sampler_set", "sampler");
    refused(scrawl_sample(sampler, NULL, &text, NULL, &error), "sample", "sampler");
    assert_ok(scrawl_sampler_new(model, NULL, NULL, &sampler, &error), error);
    refused(scrawl_sampler_set(sampler, "stop", NULL, &error), "sampler_set", "value");
    refused(scrawl_sample(sampler, NULL, NULL, NULL, &error), "sample", "text");
    refused(scrawl_sample_stream(sampler, NULL, NULL, NULL, &error), "sample_stream", "callback");

    char value[8];
    refused(scrawl_settings_new(NULL, NULL, &error), "settings_new", "settings");
    refused(scrawl_settings_set(NULL, "width", "8", &error), "settings_set", "settings");
    refused(scrawl_settings_get(scrawl_model_settings(model), NULL, value, sizeof value, &error),
            "settings_get", "name");
    refused(scrawl_tape_new(NULL, NULL, NULL, &error), "tape_new", "tape");
    refused(scrawl_optimizer_new(NULL, NULL, NULL, &error), "optimizer_new", "optimizer");
    refused(scrawl_run_add_text(NULL, "x", &error), "run_add_text", "run");
    refused(scrawl_run_set_folder(NULL, NULL, SCRAWL_FOLDER_NEW, &error), "run_set_folder", "run");
    refused(scrawl_run_set_init(NULL, "x", &error), "run_set_init", "run");
    refused(scrawl_run_train(NULL, NULL, NULL, &error), "run_train", "run");

    ck_assert(!scrawl_model_settings(NULL) && !scrawl_model_parameter_count(NULL) &&
              !scrawl_model_vocabulary_size(NULL));
    ck_assert(!scrawl_run_progress(NULL) && !scrawl_run_model(NULL) && !scrawl_run_folder(NULL) &&
              !scrawl_run_command(NULL));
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
    tcase_add_test(tests, a_missing_argument_is_named);
    suite_add_tcase(suite, tests);
    return suite;
}
