#include <jansson.h>

#include "interop/folders.h"
#include "scrawl.h"
#include "store/examples.h"
#include "support/program.h"

START_TEST(a_model_is_described) {
    example_file("run/model.safetensors", "val=\x1b[2J");
    Outcome shown = SCRAWL("info", "run");
    assert_status(shown, 0);
    /* Tables 8 x 8 and 6 x 8, a gain of 8, and twice: 2 gains, 4 of 8 x 8 and 2 of 8 x 12. */
    assert_contains(shown.out, "parameters          1048\n");
    assert_contains(shown.out, "8 characters: \\n ");
    assert_contains(shown.out, "aжу中😀\n");
    assert_contains(shown.out, "exports             hf and gguf, as GPT-2\n");
    assert_contains(shown.out, "\npos                 learned\n");
    assert_lacks(shown.out, "\x1b");
    assert_lacks(shown.out, "temperature");
}
END_TEST

START_TEST(an_adapted_chat_model_is_described) {
    Model *model = tuned_model(tiny_folder("qwen2"), "lora=2 lora-targets=query");
    Error error;
    assert_ok(scrawl_model_save(model, temp_path("model"), &error), error);
    model_free(model);
    Outcome shown = SCRAWL("info", "model");
    assert_status(shown, 0);
    assert_contains(shown.out, "of which 64 are trained\n"); /* two blocks, each with 2 x 8 and 8 x 2 */
    assert_contains(shown.out, "stored/qwen2\nvocabulary          280 BPE tokens\n");
    assert_contains(shown.out, "boundary            <|endoftext|>\nchat template       ChatML\n");
    assert_contains(shown.out, "exports             hf, gguf and peft, as Qwen2\n");
    assert_contains(SCRAWL("info", "model", "--json").out, "\"trained_parameters\": 64");
}
END_TEST

START_TEST(a_closed_export_gives_its_reason) {
    Outcome shown = SCRAWL("info", example_file("model", LLAMA_SHAPE "token-shift=on tokenizer=byte"));
    assert_status(shown, 0);
    assert_contains(shown.out, "exports             none: Llama");
    assert_contains(shown.out, "train with --token-shift off");
    assert_contains(shown.out, "8 bytes: \\x00\\n ");
    assert_contains(shown.out, "\\x7f\\xad\\xff\n");
}
END_TEST

START_TEST(json_keeps_the_types_of_settings) {
    Outcome shown =
        SCRAWL("info", example_file("model", "lr=0.25 val=12 seed=18446744073709551615"), "--json");
    assert_status(shown, 0);
    json_t *json = json_loads(shown.out, 0, NULL);
    int parameters, layers, tied;
    double rate;
    const char *format, *first, *val, *scale, *seed;
    ck_assert_int_eq(json_unpack(json, "{si s[s] s[s] sn s{si sb sf ss ss ss}}", "parameters", &parameters,
                                 "exports", &format, "vocabulary", &first, "export_refusal", "settings",
                                 "layers", &layers, "tied-head", &tied, "lr", &rate, "val", &val,
                                 "attention-scale", &scale, "seed", &seed),
                     0);
    ck_assert_str_eq(formatted("%d %s %s %d %d %g %s %s %s", parameters, format, first, layers, tied, rate,
                               val, scale, seed),
                     "1048 hf \n 2 1 0.25 12 auto 18446744073709551615");
    json_decref(json);
}
END_TEST

START_TEST(a_small_seed_is_a_string_as_in_a_sample) {
    const char *model = example_file("model", "seed=7");
    assert_contains(SCRAWL("info", model, "--json").out, "\"seed\": \"7\"");
    assert_contains(SCRAWL("sample", model, "-n", "1", "--seed", "7", "--json").out, "\"seed\": \"7\"");
}
END_TEST

START_TEST(the_machine_is_described) {
    Launch generic = {.environment = WORDS("SCRAWL_ISA=generic")};
    Outcome shown = SCRAWL_WITH(generic, "info", "--threads", "1");
    assert_status(shown, 0);
    assert_contains(shown.out, "kernels             generic (");
    assert_contains(shown.out, "OpenBLAS");
    assert_contains(shown.out, "threads             1\n");

    json_t *json = json_loads(SCRAWL_WITH(generic, "info", "--json").out, 0, NULL);
    ck_assert_pstr_eq(json_string_value(json_object_get(json, "kernels")), "generic");
    ck_assert_int_ge(json_integer_value(json_object_get(json, "threads")), 1);
    json_decref(json);
}
END_TEST

START_TEST(a_bad_file_fails_with_nothing_on_standard_output) {
    size_t size;
    const char *bytes = read_whole(example_file("model", ""), &size);
    Outcome shown = SCRAWL("info", temp_bytes("cut", bytes, size - 1));
    assert_status(shown, 1);
    assert_contains(shown.err, "cut is truncated");
    ck_assert_str_eq(shown.out, "");
}
END_TEST

Suite *cli_info_suite(void) {
    TCase *tests = tcase_create("info");
    tcase_add_test(tests, a_model_is_described);
    tcase_add_test(tests, an_adapted_chat_model_is_described);
    tcase_add_test(tests, a_closed_export_gives_its_reason);
    tcase_add_test(tests, json_keeps_the_types_of_settings);
    tcase_add_test(tests, a_small_seed_is_a_string_as_in_a_sample);
    tcase_add_test(tests, the_machine_is_described);
    tcase_add_test(tests, a_bad_file_fails_with_nothing_on_standard_output);
    Suite *suite = suite_create("cli_info");
    suite_add_tcase(suite, tests);
    return suite;
}
