#include <math.h>

#include "base/random.h"
#include "base/sizes.h"
#include "step/evaluate.h"
#include "store/examples.h"
#include "store/model_file.h"
#include "support/expect.h"
#include "support/files.h"
#include "tokens/corpus.h"

static Model *load(const char *path) {
    Model *model;
    Error error;
    assert_ok(model_file_load(path, NULL, &model, &error), error);
    return model;
}

/* Draws until the settings make sense together. */
static const char *random_changes(uint64_t seed) {
    static const char *const options[] = {
        "pos=rope",        "pos=relative",   "pos=sinusoidal", "norm=rms",   "norm=none",
        "ffn=swiglu",      "ffn=relu2",      "mixer=linear",   "qk-norm=on", "tied-head=off",
        "token-shift=on",  "tokenizer=byte", "layers=1",       "width=20",   "lines=on",
        "val=caf\xe9.txt", "dropout=auto",   "window=3",       "mixer=sgu",  "mixer=additive",
        "documents=on"};
    uint64_t stream = random_stream(seed, "settings"), draw = 0;
    for (;;) {
        const char *changes = formatted("seed=%llu lr=%.17g", (unsigned long long)random_bits(stream, draw),
                                        random_uniform(stream, draw));
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (random_uniform(stream, ++draw) < 0.25)
                changes = formatted("%s %s", changes, options[i]);
        Settings settings = example_settings(changes);
        if (settings_check(&settings, NULL) == SCRAWL_OK)
            return changes;
    }
}

START_TEST(any_model_comes_back_and_saves_to_the_same_bytes) {
    const char *changes = random_changes((uint64_t)_i), *path = example_file("run/" MODEL_FILE_NAME, changes);
    Model *model = example_model(changes), *loaded = load(_i % 2 ? path : temp_path("run"));
    for (int i = 0; setting_at(i); i++)
        ck_assert_msg(setting_equal(setting_at(i), &model->settings, &loaded->settings), "%s with %s",
                      setting_at(i)->name, changes);
    ck_assert(!memchr(loaded->settings.origins, FROM_CALLER, MAX_SETTINGS) &&
              !memchr(loaded->settings.origins, FROM_FILE, MAX_SETTINGS));
    ck_assert_int_eq(tokenizer_is_bytes(&loaded->tokenizer), tokenizer_is_bytes(&model->tokenizer));
    ck_assert_int_eq(loaded->tokenizer.size, model->tokenizer.size);
    for (int id = 0; id < model->tokenizer.size; id++)
        ck_assert_uint_eq(loaded->tokenizer.symbols[id], model->tokenizer.symbols[id]);
    ck_assert_uint_eq(loaded->parameters->size, model->parameters->size);
    ck_assert(memcmp((char *)loaded->parameters->values, (char *)model->parameters->values,
                     model->parameters->size * sizeof(float)) == 0);
    Error error;
    assert_ok(model_file_save(loaded, place_of(temp_path("again")), &error), error);
    ck_assert(same_content(path, temp_path("again")));
    model_free(model);
    model_free(loaded);
}
END_TEST

START_TEST(the_settings_are_spelled_out) {
    const char *header = read_whole(example_file("model", "ffn-width=auto"), NULL) + 8;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        const char *key = formatted("\"setting.%s\":", row->name);
        if (row->optional || row->group > SCRAWL_GROUP_MACHINE)
            assert_lacks(header, key);
        else
            assert_contains(header, key);
    }
    assert_contains(header, "\"format_version\":\"1\"");
    assert_contains(header, "\"setting.ffn-width\":\"32\"");
    assert_contains(header, "\"vocabulary\":\"10 32 92 97 1078 1091 20013 128512\"");
}
END_TEST

START_TEST(an_optional_setting_is_stored_only_away_from_its_default) {
    Settings usual = example_settings("warmup=100"), changed = example_settings("warmup=7");
    Setting row = *setting_find("warmup");
    ck_assert(model_file_stores(&row, &usual));
    row.optional = true;
    ck_assert(!model_file_stores(&row, &usual));
    ck_assert(model_file_stores(&row, &changed));
    row.group = SCRAWL_GROUP_ALL + 1;
    ck_assert(!model_file_stores(&row, &changed));
}
END_TEST

START_TEST(a_missing_setting_takes_its_default) {
    Model *model = load(edited_copy(example_file("model", "warmup=7"), "\"setting.warmup\":\"7\",", ""));
    ck_assert_int_eq(model->settings.warmup, 100);
    model_free(model);
}
END_TEST

static const char *const EDITS[][3] = {
    {"\"format_version\":\"1\"", "\"format_version\":\"3\"", "newer format version 3"},
    {"\"vocabulary\"", "\"setting.experts\":\"8\",\"vocabulary\"", "experts = 8, which this scrawl does not"},
    {"\"vocabulary\"", "\"setting.temperature\":\"1\",\"vocabulary\"", "temperature = 1, which this"},
    {"\"learned\"", "\"spiral\"", "pos = spiral, which this scrawl does not"},
    {"width\":\"8\"", "width\":\"65536\"", "its settings call for"},
    {"context\":\"6\"", "context\":\"1048576\"", "its settings call for 1048576 x 8"},
    {"layers\":\"2\"", "layers\":\"1024\"", "too few tensors"},
    {"layers\":\"2\"", "layers\":\"3\"", "lacks the tensor blocks.2."},
    {"layers\":\"2\"", "layers\":\"1\"", "tensors that its settings do not call for"},
    {"heads\":\"2\"", "heads\":\"3\"", "its settings cannot work"},
    {"\"vocabulary\"", "\"words\"", "has no vocabulary"},
    {"10 32", "32 10", "not a sorted list"},
    {"10 32", "10 10", "not a sorted list"},
    {"10 32", "10  32", "not a sorted list"},
    {"20013", "55296", "not a sorted list"}, /* a surrogate */
    {"128512", "1114113", "not a sorted list"},
    {"\"char\"", "\"byte\"", "not a sorted list"},
    {"10 32", "10", "its settings call for 7 x 8"},
};

START_TEST(a_description_that_does_not_fit_is_refused) {
    Model *model;
    Error error;
    const char *path = edited_copy(example_file("model", ""), EDITS[_i][0], EDITS[_i][1]);
    ck_assert_int_eq(model_file_load(path, NULL, &model, &error), SCRAWL_BAD_INPUT);
    ck_assert_ptr_null(model);
    assert_contains(error.message, EDITS[_i][2]);
}
END_TEST

START_TEST(weights_that_are_not_finite_are_neither_saved_nor_loaded) {
    const char *path = example_file("model", "");
    Model *model = example_model(""), *loaded;
    model->parameters->values[3] = _i ? NAN : -INFINITY;
    Error error;
    ck_assert_int_eq(model_file_save(model, place_of(path), &error), SCRAWL_DIVERGED);
    ck_assert(same_content(path, example_file("intact", "")));

    SafetensorsWriter writer = {0};
    Safetensors *intact;
    assert_ok(safetensors_open(place_of(path), &(FileKind){"model", 1}, &intact, &error), error);
    writer.metadata = json_copy(intact->metadata);
    safetensors_close(intact);
    state_file_add_array(&writer, model, "", model->parameters->values);
    assert_ok(safetensors_write(&writer, &(FileKind){"model", 1}, place_of(path), &error), error);
    ck_assert_int_eq(model_file_load(path, NULL, &loaded, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "not finite");
    model_free(model);
}
END_TEST

START_TEST(a_path_without_a_model_is_named) {
    Model *model;
    Error error;
    ck_assert_int_eq(model_file_load(temp_folder("empty"), NULL, &model, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "empty holds no model.safetensors");
    ck_assert_int_eq(model_file_load(temp_path("missing"), NULL, &model, &error), SCRAWL_IO_FAILED);
    assert_contains(error.message, "missing: No such file");
}
END_TEST

/* These files stand for users' models: never write them anew. The losses are those that transformers
 * gives for their exports; the last has no export, and its loss is that of the release that wrote it. */
START_TEST(stored_models_of_format_1_keep_their_meaning) {
    static const struct {
        const char *path;
        double loss;
    } stored[] = {{"tests/store/stored/format-1-gpt2.safetensors", 1.0570828},
                  {"tests/store/stored/format-1-llama.safetensors", 0.4249483},
                  {"tests/store/stored/format-1-counts.safetensors", 0.5107942}};
    Model *model = load(project_path(stored[_i].path));
    const char *path = project_path("tests/store/stored/text.txt");
    Tokens text;
    Machine machine;
    Evaluation result;
    Error error;
    assert_ok(
        text_load(&(TextSource){.path = path}, 1, &(TextOptions){0}, &model->tokenizer, NULL, &text, &error),
        error);
    assert_ok(machine_default(1, &machine, &error), error);
    assert_ok(evaluate(model, &machine, &text, (EvaluateOptions){0}, &result, &error), error);
    ck_assert_double_eq_tol(result.loss, stored[_i].loss, 1e-5);
    tokens_free(&text);
    model_free(model);
}
END_TEST

Suite *store_model_file_suite(void) {
    TCase *tests = tcase_create("model_file");
    tcase_add_loop_test(tests, any_model_comes_back_and_saves_to_the_same_bytes, 0, 30);
    tcase_add_test(tests, the_settings_are_spelled_out);
    tcase_add_test(tests, an_optional_setting_is_stored_only_away_from_its_default);
    tcase_add_test(tests, a_missing_setting_takes_its_default);
    tcase_add_loop_test(tests, a_description_that_does_not_fit_is_refused, 0, COUNT_OF(EDITS));
    tcase_add_loop_test(tests, weights_that_are_not_finite_are_neither_saved_nor_loaded, 0, 2);
    tcase_add_test(tests, a_path_without_a_model_is_named);
    tcase_add_loop_test(tests, stored_models_of_format_1_keep_their_meaning, 0, 3);
    Suite *suite = suite_create("store_model_file");
    suite_add_tcase(suite, tests);
    return suite;
}
