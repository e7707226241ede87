/* Exporting a model, through the public headers. tests/interop reads the files back. */
#include "scrawl.h"
#include "store/examples.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_error error;

static scrawl_model *loaded(const char *changes) {
    scrawl_model *model;
    assert_ok(scrawl_model_load(example_file("model", changes), &model, &error), error);
    return model;
}

static void count_note(void *count, const char *message) {
    (void)message;
    ++*(int *)count;
}

START_TEST(options_force_and_receive_notes) {
    scrawl_model *model = loaded(LLAMA_SHAPE);
    const char *path = temp_text("out", "mine");
    int notes = 0;
    scrawl_export_options options = {.size = sizeof options, .notes = {count_note, &notes}};
    ck_assert_int_eq(scrawl_export(model, "gguf", path, NULL, &error), SCRAWL_BAD_INPUT);
    ck_assert_int_eq(scrawl_export(model, "gguf", path, &options, &error), SCRAWL_BAD_INPUT);
    ck_assert_str_eq(read_whole(path, NULL), "mine");
    options.force = true;
    assert_ok(scrawl_export(model, "gguf", path, &options, &error), error);
    ck_assert_mem_eq(read_whole(path, NULL), "GGUF", 4);
    ck_assert_int_eq(notes, 1);
    options.size = offsetof(scrawl_export_options, type); /* of a program built before that field */
    options.type = "past its end";
    assert_ok(scrawl_export(model, "gguf", path, &options, &error), error);
    scrawl_model_free(model);
}
END_TEST

START_TEST(wrong_arguments_are_wrong_usage) {
    scrawl_model *model = loaded("");
    const char *path = temp_path("out"), *name;
    ck_assert_int_eq(scrawl_export(model, "onnx", path, NULL, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "not 'onnx'");
    ck_assert_int_eq(scrawl_export(model, "hf", path, &(scrawl_export_options){0}, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_export(model, "hf", "", NULL, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_export(model, NULL, path, NULL, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_export(NULL, "hf", path, NULL, NULL), SCRAWL_BAD_USAGE);
    ck_assert_int_eq(scrawl_export_architecture(NULL, &name, NULL), SCRAWL_BAD_USAGE);
    ck_assert_ptr_null(name);
    scrawl_model_free(model);
}
END_TEST

Suite *api_export_suite(void) {
    TCase *tests = tcase_create("export");
    tcase_add_test(tests, options_force_and_receive_notes);
    tcase_add_test(tests, wrong_arguments_are_wrong_usage);
    Suite *suite = suite_create("api_export");
    suite_add_tcase(suite, tests);
    return suite;
}
