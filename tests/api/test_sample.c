#include "cli/tiny_run.h"
#include "scrawl.h"
#include "support/program.h"

static scrawl_error error;

static void set(scrawl_settings *settings, const char *name, const char *value) {
    assert_ok(scrawl_settings_set(settings, name, value, &error), error);
}

START_TEST(a_sampler_starts_from_the_settings_of_sampling) {
    scrawl_model *model;
    scrawl_settings *settings;
    scrawl_sampler *sampler;
    const char *text;
    assert_ok(scrawl_model_load(tiny_run("abcde", ""), &model, &error), error);
    assert_ok(scrawl_settings_new(NULL, &settings, &error), error);
    set(settings, "stop", "Z");
    ck_assert_int_eq(scrawl_sampler_new(model, settings, NULL, &sampler, NULL), SCRAWL_BAD_INPUT);
    ck_assert_ptr_null(sampler);

    set(settings, "temperature", "0");
    set(settings, "count", "2");
    set(settings, "stop", "ea");
    assert_ok(scrawl_sampler_new(model, settings, NULL, &sampler, &error), error);
    scrawl_settings_free(settings);
    assert_ok(scrawl_sample(sampler, "c", &text, NULL, &error), error);
    ck_assert_str_eq(text, "cdea\ncdea");

    assert_ok(scrawl_sampler_set(sampler, "length", "1", &error), error);
    ck_assert_int_eq(scrawl_sampler_set(sampler, "layers", "1", NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_sampler_set(sampler, "lenght", "3", &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "did you mean length?");
    assert_ok(scrawl_sample(sampler, "c", &text, NULL, &error), error);
    ck_assert_str_eq(text, "cd\ncd");
    scrawl_sampler_free(sampler);
    scrawl_model_free(model);
}
END_TEST

static int append_piece(void *text, const char *piece, size_t size) {
    if (piece)
        strncat(text, piece, size);
    return 0;
}

static void count_note(void *count, const char *message) {
    (void)message;
    ++*(int *)count;
}

START_TEST(a_sampler_reads_a_prompt_goes_on_and_remarks_only_where_it_is_told_to) {
    scrawl_model *model;
    scrawl_sampler *sampler;
    const char *prompt, *text;
    int remarks = 0;
    scrawl_notes notes = {count_note, &remarks};
    assert_ok(scrawl_model_load(tiny_run("a’bcd", ""), &model, &error), error);
    assert_ok(scrawl_sampler_new(model, NULL, &notes, &sampler, &error), error);
    assert_ok(scrawl_sampler_set(sampler, "temperature", "0", &error), error);
    assert_ok(scrawl_sampler_set(sampler, "length", "2", &error), error);
    assert_ok(scrawl_sampler_read_prompt(sampler, temp_text("prompt.txt", "a'\n"), &prompt, &error), error);
    assert_ok(scrawl_sample(sampler, prompt, &text, NULL, &error), error);
    ck_assert_str_eq(text, "a’bc");
    ck_assert_int_eq(remarks, 0);

    scrawl_sampler_set_notes(sampler, &notes);
    ck_assert_int_eq(scrawl_sampler_set(sampler, "echo", "no", NULL), SCRAWL_BAD_USAGE);
    assert_ok(scrawl_sampler_set(sampler, "echo", "off", &error), error);
    assert_ok(scrawl_sample(sampler, prompt, &text, NULL, &error), error);
    ck_assert_str_eq(text, "bc");
    ck_assert_int_eq(remarks, 1);

    char more[16] = "";
    for (int i = 0; i < 2; i++)
        assert_ok(scrawl_sample_more(sampler, append_piece, more, &error), error);
    ck_assert_str_eq(more, "da’b");
    scrawl_sampler_free(sampler);
    scrawl_model_free(model);
}
END_TEST

/* Trains or resumes the run in `folder`, and returns the command that reproduces it. */
static const char *train(const scrawl_settings *settings, const char *folder, scrawl_folder_mode mode) {
    scrawl_run *run;
    assert_ok(scrawl_run_new(settings, NULL, &run, &error), error);
    assert_ok(scrawl_run_add_text(run, temp_text("text.txt", formatted("%0300d", 1)), &error), error);
    assert_ok(scrawl_run_set_folder(run, temp_path(folder), mode, &error), error);
    assert_ok(scrawl_run_train(run, NULL, NULL, &error), error);
    const char *command = formatted("%s", scrawl_run_command(run));
    scrawl_run_free(run);
    return command;
}

START_TEST(the_settings_of_sampling_are_no_part_of_a_run) {
    scrawl_settings *settings;
    assert_ok(scrawl_settings_new("quick", &settings, &error), error);
    set(settings, "steps", "1");
    set(settings, "threads", "1");
    train(settings, "plain", SCRAWL_FOLDER_NEW);
    set(settings, "temperature", "2");
    assert_lacks(train(settings, "warm", SCRAWL_FOLDER_NEW), "temperature");
    ck_assert(same_content(temp_path("plain/model.safetensors"), temp_path("warm/model.safetensors")));
    ck_assert_str_eq(run_shell("grep -lc temperature warm/*.safetensors").out, "");
    train(settings, "plain", SCRAWL_FOLDER_RESUME);
    scrawl_settings_free(settings);
}
END_TEST

Suite *api_sample_suite(void) {
    Suite *suite = suite_create("api_sample");
    TCase *tests = tcase_create("sample");
    tcase_add_test(tests, a_sampler_starts_from_the_settings_of_sampling);
    tcase_add_test(tests, a_sampler_reads_a_prompt_goes_on_and_remarks_only_where_it_is_told_to);
    tcase_add_test(tests, the_settings_of_sampling_are_no_part_of_a_run);
    suite_add_tcase(suite, tests);
    return suite;
}
