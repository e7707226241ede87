#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"
#include "interop/folders.h"
#include "scrawl.h"
#include "store/examples.h"
#include "support/expect.h"
#include "support/files.h"

static Error error;

static void expect_logits_of_transformers(const char *folder, const char *name) {
    Model *model = must_open(folder);
    ck_assert_double_lt(
        logits_gap(logits_of(model), logits_in(path_in(tiny_folder(name), "logits.f32").text)), 1e-3);
    model_free(model);
}

START_TEST(each_architecture_gives_the_logits_of_transformers) {
    expect_logits_of_transformers(tiny_folder(TINY_NAMES[_i]), TINY_NAMES[_i]);
}
END_TEST

START_TEST(weights_stay_narrow_and_outlive_the_model_that_was_copied) {
    Model *model = must_open(tiny_folder("llama")), *copy;
    assert_ok(model_copy(model, &copy, &error), error);
    View ours = parameters_find(model->parameters, "tokens")->view;
    ck_assert_int_eq(ours.storage, STORAGE_BF16);
    ck_assert_ptr_eq(parameters_find(copy->parameters, "tokens")->view.data, ours.data);
    ck_assert_uint_eq(scrawl_model_trained_count(copy), 0);
    Logits before = logits_of(model);
    model_free(model);
    ck_assert_double_eq(logits_gap(before, logits_of(copy)), 0);
    model_free(copy);
}
END_TEST

static const char *const SAME[][3] = {
    {"llama", "\"rope_parameters\"", "\"rope_theta\": 50, \"rope_scaling\": null, \"unused\""},
    {"llama", "\"head_dim\": 8", "\"rope_interleaved\": false, \"partial_rotary_factor\": 1.0"},
    {"llama", "{", "\xEF\xBB\xBF{\r\n"},
    {"qwen2", "\"sliding_window\": null", "\"sliding_window\": 2"},
    {"gpt2", "\"tie_word_embeddings\": true", "\"n_ctx\": 64"},
    {"gpt2", "gelu_new", "gelu_pytorch_tanh"},
};

START_TEST(other_spellings_of_a_configuration_mean_the_same) {
    const char *folder = tiny_copy(SAME[_i][0], "m");
    replace_in("m/config.json", SAME[_i][1], SAME[_i][2]);
    expect_logits_of_transformers(folder, SAME[_i][0]);
}
END_TEST

#define CONFIG "config.json"
#define INDEX "model.safetensors.index.json"
#define WEIGHTS "model.safetensors"

static const char *const REFUSED[][5] = {
    {"llama", CONFIG, "\"llama\"", "\"gemma\"", "model_type = \"gemma\""},
    {"llama", CONFIG, "\"silu\"", "\"gelu\"", "hidden_act = \"gelu\""},
    {"llama", CONFIG, "\"default\"", "\"llama3\"", "\"rope_type\":\"llama3\""},
    {"llama", CONFIG, "{", "{\"rope_scaling\": {\"type\": \"linear\"},",
     "rope_scaling = {\"type\":\"linear\"}"},
    {"llama", CONFIG, "{", "{\"quantization_config\": {},", "quantization_config"},
    {"llama", CONFIG, "{", "{\"partial_rotary_factor\": 0.5,", "partial_rotary_factor = 0.5"},
    {"llama", CONFIG, "\"mlp_bias\": false", "\"mlp_bias\": true", "mlp_bias = true"},
    {"qwen3", CONFIG, "\"attention_bias\": false", "\"attention_bias\": true", "attention_bias = true"},
    {"qwen2", CONFIG, "window\": false", "window\": true", "use_sliding_window = true"},
    {"qwen2", CONFIG, "full_attention", "sliding_attention", "layer_types = \"sliding_attention\""},
    {"gpt2", CONFIG, "gelu_new", "gelu", "activation_function = \"gelu\""},
    {"gpt2", CONFIG, "idx\": false", "idx\": true", "scale_attn_by_inverse_layer_idx = true"},
    {"gpt2", CONFIG, "\"n_embd\"", "\"embd\"", "lacks n_embd"},
    {"gpt2", CONFIG, "\"n_layer\": 2", "\"n_layer\": 1e9", "n_layer = 1000000000, which is impossible"},
    {"gpt2", CONFIG, "\"n_layer\": 2", "\"n_layer\": \"\\u001b\"", "n_layer = \"\\x1b\""},
    {"gpt2", CONFIG, "\"n_head\": 2", "\"n_head\": 3", "sizes that do not fit together"},
    {"gpt2", CONFIG, "\"n_layer\": 2", "\"n_layer\": 3", "lacks the tensor transformer.h.2.ln_1.weight"},
    {"gpt2", CONFIG, "\"n_layer\": 2", "\"n_layer\": 1", "has the tensor h.1."},
    {"gpt2", CONFIG, "\"n_embd\": 8", "\"n_embd\": 65536", "another shape than the 272 x 65536"},
    {"gpt2", CONFIG, "{", "", "config.json is cut or damaged at line"},
    {"qwen3", CONFIG, "embeddings\": false", "embeddings\": true", "lm_head.weight of its own"},
    {"gpt2", WEIGHTS, "F32", "I32", "in I32; choose a copy in F32"},
    {"gpt2", WEIGHTS, "F32", "F16", "is damaged or was altered"},
    {"llama", INDEX, "\"model-00001", "\"../m/model-00001", "no plain name"},
    {"llama", INDEX, "\"model-00001", "\"/model-00001", "no plain name"},
    {"llama", INDEX, "\"model-00001", "\"model-00003", "lacks the shard model-00003"},
};

START_TEST(what_we_do_not_compute_or_cannot_trust_is_refused_by_name) {
    const char *folder = tiny_copy(REFUSED[_i][0], "m");
    replace_in(formatted("m/%s", REFUSED[_i][1]), REFUSED[_i][2], REFUSED[_i][3]);
    assert_contains(open_refusal(folder), REFUSED[_i][4]);
}
END_TEST

START_TEST(files_that_are_cut_missing_or_no_files_are_named) {
    const char *folder = tiny_copy("gpt2", "m"), *bytes = read_whole(temp_path("m/" WEIGHTS), NULL);
    for (size_t length = 0; length < 17000; length = 3 * length + 1) {
        temp_bytes("m/" WEIGHTS, bytes, length);
        assert_contains(open_refusal(folder), "model.safetensors is truncated");
    }
    ck_assert_int_eq(unlink(temp_path("m/" WEIGHTS)), 0);
    assert_contains(open_refusal(folder), "holds no model.safetensors");
    assert_ok(scrawl_model_check(folder, &error), error);
    ck_assert_int_eq(unlink(temp_path("m/tokenizer.json")), 0);
    assert_contains(open_refusal(folder), "holds no tokenizer.json");
    ck_assert_int_eq(mkfifo(temp_path("m/tokenizer.json"), 0600), 0);
    ck_assert_int_eq(scrawl_model_check(folder, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "tokenizer.json is not a plain file");
}
END_TEST

static const char *const QWEN2_FILES[] = {CONFIG,
                                          WEIGHTS,
                                          "tokenizer.json",
                                          "tokenizer_config.json",
                                          "generation_config.json",
                                          "chat_template.jinja"};

START_TEST(links_are_followed_and_what_a_copy_or_a_clone_left_out_is_named) {
    const char *folder = tiny_copy("qwen2", "m"), *name = formatted("m/%s", QWEN2_FILES[_i]);
    ck_assert_int_eq(rename(temp_path(name), temp_path("blob")), 0);
    ck_assert_int_eq(symlink("../blob", temp_path(name)), 0);
    expect_logits_of_transformers(folder, "qwen2");
    temp_text("blob", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n");
    assert_contains(open_refusal(folder), name);
    assert_contains(open_refusal(folder), "git lfs pull");
    ck_assert_int_eq(unlink(temp_path("blob")), 0);
    assert_contains(open_refusal(folder), formatted("%s is a link to a file that is not there", name));
}
END_TEST

START_TEST(a_weight_that_is_not_finite_is_refused) {
    static const char *const cases[][3] = {{"gpt2", WEIGHTS, "\x80\x7f"},
                                           {"qwen2", WEIGHTS, "\x01\xfc"},
                                           {"llama", "model-00002-of-00002.safetensors", "\xc0\x7f"}};
    const char *folder = tiny_copy(cases[_i][0], "m"), *name = formatted("m/%s", cases[_i][1]);
    size_t size;
    char *bytes = read_whole(temp_path(name), &size);
    memcpy(bytes + size - 2, cases[_i][2], 2);
    temp_bytes(name, bytes, size);
    assert_contains(open_refusal(folder), "not finite");
}
END_TEST

START_TEST(end_tokens_and_the_template_are_read) {
    Model *model = must_open(tiny_folder("qwen2"));
    ck_assert_int_eq(scrawl_model_boundary(model), 0);
    ck_assert(model_ends_at(model, 0) && !model_ends_at(model, 1) && model_ends_at(model, 2));
    ck_assert_str_eq(scrawl_model_chat(model), "ChatML");
    ck_assert_str_eq(model_chat(model).system, "You're tiny.");
    ck_assert(path_is_same(scrawl_model_origin(model), tiny_folder("qwen2")));
    model_free(model);
}
END_TEST

/* The template as tokenizer_config.json has it, its kind, and its system prompt. */
static const char *const TEMPLATES[][3] = {
    {"\"{{ '<|im_start|>system\\n' + m + '<|im_end|>' }}{{ '<|im_start|>system\\nHi.<|im_end|>' }}\"",
     "ChatML", "Hi."},
    {"\"<|im_start|>system\\n{{ m }}<|im_end|>\"", "ChatML", ""},
    {"[{\"name\": \"tools\", \"template\": \"x\"}, {\"name\": \"default\", \"template\": \"[INST]\"}]",
     "Llama 2 or Mistral", ""},
    {"\"<|im_start|>user<|im_sep|><|im_end|>\"", "Phi-4", ""},
    {"\"{{ m }}\"", "an unknown kind", ""},
};

START_TEST(a_template_is_known_by_its_tokens) {
    const char *folder = tiny_copy("gpt2", "m");
    replace_in("m/tokenizer_config.json", "\"chat_template\": null",
               formatted("\"chat_template\": %s", TEMPLATES[_i][0]));
    Model *model = must_open(folder);
    ck_assert_str_eq(model_chat(model).name, TEMPLATES[_i][1]);
    ck_assert_int_eq(model_chat(model).kind, _i < 2 ? CHAT_CHATML : CHAT_OTHER);
    ck_assert_str_eq(model_chat(model).system, TEMPLATES[_i][2]);
    model_free(model);
}
END_TEST

START_TEST(our_own_exports_open_as_plain_models) {
    static const char *const shapes[] = {"lines=on", "tokenizer=byte tied-head=off",
                                         LLAMA_SHAPE "qk-norm=on documents=on"};
    Model *model = example_model(shapes[_i]);
    assert_ok(scrawl_export(model, "hf", temp_path("out"), NULL, &error), error);
    Model *again = must_open(temp_path("out"));
    ck_assert(!again->pretrained && again->tokenizer.kind == model->tokenizer.kind);
    ck_assert_int_eq(again->settings.lines, _i == 0);
    ck_assert_mem_eq(again->tokenizer.symbols, model->tokenizer.symbols, 8 * sizeof(uint32_t));
    Logits ours = {{0}}, theirs = {{0}};
    assert_ok(scrawl_logits(model, (int32_t[]){7, 0, 3}, 3, NULL, ours.values, &error), error);
    assert_ok(scrawl_logits(again, (int32_t[]){7, 0, 3}, 3, NULL, theirs.values, &error), error);
    ck_assert_double_lt(logits_gap(ours, theirs), 1e-6);
    model_free(model);
    model_free(again);
}
END_TEST

Suite *interop_import_suite(void) {
    TCase *tests = tcase_create("import");
    tcase_add_loop_test(tests, each_architecture_gives_the_logits_of_transformers, 0, TINY_COUNT);
    tcase_add_test(tests, weights_stay_narrow_and_outlive_the_model_that_was_copied);
    tcase_add_loop_test(tests, other_spellings_of_a_configuration_mean_the_same, 0, COUNT_OF(SAME));
    tcase_add_loop_test(tests, what_we_do_not_compute_or_cannot_trust_is_refused_by_name, 0,
                        COUNT_OF(REFUSED));
    tcase_add_test(tests, files_that_are_cut_missing_or_no_files_are_named);
    tcase_add_loop_test(tests, links_are_followed_and_what_a_copy_or_a_clone_left_out_is_named, 0,
                        COUNT_OF(QWEN2_FILES));
    tcase_add_loop_test(tests, a_weight_that_is_not_finite_is_refused, 0, 3);
    tcase_add_test(tests, end_tokens_and_the_template_are_read);
    tcase_add_loop_test(tests, a_template_is_known_by_its_tokens, 0, COUNT_OF(TEMPLATES));
    tcase_add_loop_test(tests, our_own_exports_open_as_plain_models, 0, 3);
    Suite *suite = suite_create("interop_import");
    suite_add_tcase(suite, tests);
    return suite;
}
