/* Models that descend from a pretrained one, through our files and through exports. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/sizes.h"
#include "interop/folders.h"
#include "scrawl.h"
#include "store/model_file.h"
#include "support/expect.h"
#include "support/files.h"

static Error error;

/* Saves the tuned model in the folder "run", and gives its logits. */
static Logits save_tuned(const char *base, const char *changes) {
    Model *model = tuned_model(base, changes);
    assert_ok(scrawl_model_save(model, path_in(temp_folder("run"), MODEL_FILE_NAME).text, &error), error);
    Logits logits = logits_of(model);
    model_free(model);
    return logits;
}

static double gap_to(const char *path, Logits expected) {
    Model *model = must_open(path);
    double gap = logits_gap(logits_of(model), expected);
    model_free(model);
    return gap;
}

static const char *const TUNINGS[] = {"lora=2 context=16",
                                      "lora=3 lora-alpha=1 lora-targets=value,up train-blocks=1",
                                      "train-blocks=1", "context=16"};

START_TEST(a_tuned_model_comes_back_from_its_file_and_from_its_merged_export) {
    const char *base = tiny_folder(TINY_NAMES[_i % TINY_COUNT]);
    Logits tuned = save_tuned(base, TUNINGS[_i / TINY_COUNT]);
    ck_assert_double_gt(gap_to(base, tuned), 0.01);
    ck_assert_double_eq(gap_to(temp_path("run"), tuned), 0);
    Model *model = must_open(temp_path("run"));
    ck_assert_int_eq(model_borrows(model), _i / TINY_COUNT < 3);
    assert_ok(scrawl_export(model, "hf", temp_path("merged"), NULL, &error), error);
    Model *merged = must_open(temp_path("merged"));
    ck_assert_double_lt(logits_gap(logits_of(merged), tuned), 1e-4);
    ck_assert_str_eq(model_chat(merged).system, _i % TINY_COUNT == 3 ? "You're tiny." : "");
    ck_assert_int_eq(model_ends_at(merged, 2), _i % TINY_COUNT == 3);
    model_free(model);
    model_free(merged);
}
END_TEST

/* tuned_model checks that the new model starts with the old one's logits. */
START_TEST(adapters_carry_on_or_are_merged) {
    static const char *const changes[] = {"lr=1", "lora=4", "lora=0", "lora-alpha=9", "lora-targets=up"};
    save_tuned(tiny_folder("gpt2"), "lora=2");
    Model *model = tuned_model(temp_path("run"), changes[_i]);
    ck_assert_int_eq(scrawl_export_check(model, "peft", NULL), _i == 0 ? SCRAWL_OK : SCRAWL_BAD_INPUT);
    model_free(model);
}
END_TEST

START_TEST(a_lora_file_holds_only_what_was_trained) {
    save_tuned(tiny_folder("llama"), "lora=2");
    const char *header = read_whole(temp_path("run/" MODEL_FILE_NAME), NULL) + 8;
    assert_contains(header, "\"format_version\":\"2\"");
    assert_contains(header, "\"blocks.1.ffn.up.lora_b\"");
    assert_lacks(header, "\"blocks.1.ffn.up\"");
    assert_lacks(header, "\"tokens\"");
}
END_TEST

START_TEST(a_base_that_moved_is_found_through_a_link) {
    Logits tuned = save_tuned(tiny_copy("qwen3", "old"), "lora=2");
    ck_assert_int_eq(rename(temp_path("old"), temp_path("new")), 0);
    const char *message = open_refusal(temp_path("run"));
    assert_contains(message, "/old, which is missing");
    assert_contains(message, formatted("ln -sfn /FULL/PATH %s", temp_path("run/base")));
    ck_assert_int_eq(symlink("../new", temp_path("run/base")), 0);
    ck_assert_double_eq(gap_to(temp_path("run/" MODEL_FILE_NAME), tuned), 0);
}
END_TEST

START_TEST(a_base_that_changed_by_a_bit_is_refused) {
    save_tuned(tiny_copy("qwen3", "m"), "lora=2");
    size_t size;
    char *bytes = read_whole(temp_path("m/" MODEL_FILE_NAME), &size);
    bytes[size - 4] ^= 1;
    temp_bytes("m/" MODEL_FILE_NAME, bytes, size);
    assert_contains(open_refusal(temp_path("run")), "/m are others (hash ");
}
END_TEST

START_TEST(a_base_from_the_hub_is_found_in_another_cache) {
    tiny_copy("llama", "first/owner/tiny");
    setenv("SCRAWL_CACHE", temp_path("first"), 1);
    Logits tuned = save_tuned("hf:owner/tiny", "lora=2");
    ck_assert_int_eq(rename(temp_path("first"), temp_path("second")), 0);
    assert_contains(open_refusal(temp_path("run")), "fetch it with 'scrawl info hf:owner/tiny'");
    setenv("SCRAWL_CACHE", temp_path("second"), 1);
    ck_assert_double_eq(gap_to(temp_path("run"), tuned), 0);
}
END_TEST

START_TEST(a_state_file_gives_its_latest_weights) {
    Model *kept = tuned_model(tiny_folder("qwen2"), "lora=2"), *latest;
    assert_ok(model_copy(kept, &latest, &error), error);
    latest->parameters->values[0] += 1;
    SafetensorsWriter writer = {0};
    state_file_add_array(&writer, kept, "weights", latest->parameters->values);
    assert_ok(state_file_write(&writer, kept, place_of(temp_path("state")), &error), error);
    ck_assert_double_eq(gap_to(temp_path("state"), logits_of(latest)), 0);
    ck_assert_double_gt(gap_to(temp_path("state"), logits_of(kept)), 0);
    model_free(kept);
    model_free(latest);
}
END_TEST

START_TEST(an_imported_model_is_saved_whole_and_its_folder_is_never_replaced) {
    Model *model = must_open(tiny_copy("gpt2-bare", "m"));
    scrawl_export_options options = {sizeof options, .force = true};
    ck_assert_int_eq(scrawl_export(model, "hf", temp_path("m/"), &options, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "holds the pretrained model");
    assert_ok(scrawl_model_save(model, temp_path("file"), &error), error);
    ck_assert_int_eq(rename(temp_path("m"), temp_path("gone")), 0);
    ck_assert_double_lt(gap_to(temp_path("file"), logits_of(model)), 1e-5);
    model_free(model);
}
END_TEST

START_TEST(an_export_leaves_no_other_models_template_in_charge) {
    Model *model = must_open(tiny_folder("llama"));
    scrawl_export_options options = {sizeof options, .force = true};
    assert_ok(scrawl_export(model, "hf", tiny_copy("qwen2", "old"), &options, &error), error);
    Model *again = must_open(temp_path("old"));
    ck_assert_ptr_null(scrawl_model_chat(again));
    model_free(model);
    model_free(again);
}
END_TEST

/* This file stands for users' runs: never write it anew. The logits are those that peft gives for its export.
 */
START_TEST(a_stored_model_of_format_2_keeps_its_meaning) {
    tiny_copy("qwen2", "cache/tiny/qwen2");
    setenv("SCRAWL_CACHE", temp_path("cache"), 1);
    Model *model = must_open(project_path("tests/store/stored/format-2-lora.safetensors"));
    ck_assert_double_lt(
        logits_gap(logits_of(model), logits_in(project_path("tests/store/stored/format-2-lora.f32"))), 1e-3);
    ck_assert_str_eq(model_chat(model).system, "You're tiny.");
    ck_assert(model_ends_at(model, 2));
    model_free(model);
}
END_TEST

Suite *interop_open_suite(void) {
    TCase *tests = tcase_create("open");
    tcase_add_loop_test(tests, a_tuned_model_comes_back_from_its_file_and_from_its_merged_export, 0,
                        TINY_COUNT * COUNT_OF(TUNINGS));
    tcase_add_loop_test(tests, adapters_carry_on_or_are_merged, 0, 5);
    tcase_add_test(tests, a_lora_file_holds_only_what_was_trained);
    tcase_add_test(tests, a_base_that_moved_is_found_through_a_link);
    tcase_add_test(tests, a_base_that_changed_by_a_bit_is_refused);
    tcase_add_test(tests, a_base_from_the_hub_is_found_in_another_cache);
    tcase_add_test(tests, a_state_file_gives_its_latest_weights);
    tcase_add_test(tests, an_imported_model_is_saved_whole_and_its_folder_is_never_replaced);
    tcase_add_test(tests, an_export_leaves_no_other_models_template_in_charge);
    tcase_add_test(tests, a_stored_model_of_format_2_keeps_its_meaning);
    Suite *suite = suite_create("interop_open");
    suite_add_tcase(suite, tests);
    return suite;
}
