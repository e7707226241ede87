/* Sampling with BPE and a chat template. The expected texts come from ids that are written out here. */

#include "base/sizes.h"
#include "model/decoder.h"
#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"
#include "tokens/bpe.h"

/* The letters of ChatML's roles, and one merge that they do not use. */
static const char *const TOKENS[] = {
    "a",         "e", "i", "m", "n", "r", "s", "t", "u", "y", "\n", "ma", "<|endoftext|>", "<|im_start|>",
    "<|im_end|>"};
enum { MERGED = 11, END_OF_DOCUMENT, TURN_START, TURN_END };

static Model *model;
static scrawl_sampler *sampler;
static Error error;

static void make_tokenizer(Tokenizer *tokenizer) {
    Buffer json = {0};
    buffer_puts(
        &json,
        "{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false, \"use_regex\": true},"
        "\"decoder\": {\"type\": \"ByteLevel\"}, \"added_tokens\": [");
    for (int id = END_OF_DOCUMENT; id <= TURN_END; id++)
        buffer_printf(
            &json, "{\"id\": %d, \"content\": \"%s\", \"special\": true}%s", id, TOKENS[id],
            id < TURN_END ? "," : "], \"model\": {\"type\": \"BPE\", \"merges\": [\"m a\"], \"vocab\": {");
    for (int id = 0; id <= MERGED; id++)
        buffer_printf(&json, "\"%s\": %d%s", TOKENS[id][0] == '\n' ? "Ċ" : TOKENS[id], id,
                      id < MERGED ? "," : "}}}");
    assert_ok(bpe_from_json(json.data, json.size, (BpeOptions){.name = "tokenizer.json"}, tokenizer, &error),
              error);
    buffer_free(&json);
}

static void set(const char *name, const char *value) {
    assert_ok(scrawl_sampler_set(sampler, name, value, &error), error);
}

/* Its weights are large enough for each prediction to depend on all that came before. */
static void make_sampler(void) {
    Settings settings;
    Tokenizer tokenizer;
    settings_defaults(&settings);
    settings.layers = settings.heads = 1;
    settings.width = 16;
    settings.context = 128;
    settings.embedding_scale = 0.3;
    settings.weight_scale = 0.5;
    settings.tied_head = false;
    assert_ok(settings_set(&settings, "threads", "1", &error), error);
    make_tokenizer(&tokenizer);
    assert_ok(model_create(&settings, &tokenizer, &model, &error), error);
    tokenizer_free(&tokenizer);
    model->pretrained = pretrained_new();
    model->pretrained->chat = (Chat){CHAT_CHATML, "ChatML", "tea", ""};
    assert_ok(scrawl_sampler_new(model, &settings, NULL, &sampler, &error), error);
}

static void free_sampler(void) {
    scrawl_sampler_free(sampler);
    model_free(model);
}

static const char *sample(const char *prompt) {
    const char *text;
    assert_ok(scrawl_sample(sampler, prompt, &text, NULL, &error), error);
    return formatted("%s", text);
}

/* Up to `length` characters of the likeliest tokens after a text, in which special tokens stand by name. */
static const char *greedy(const char *text, int length) {
    Machine machine;
    Decoder *decoder;
    assert_ok(machine_for_use(&model->settings, NULL, &machine, &error), error);
    assert_ok(decoder_create(model, &machine, 1, &decoder, &error), error);
    const float *logits = NULL;
    do {
        int32_t id = TURN_END;
        while (id > 0 && strncmp(text, TOKENS[id], strlen(TOKENS[id])) != 0)
            id--;
        logits = decoder_feed(decoder, &id, 1);
        text += strlen(TOKENS[id]);
    } while (*text);
    const char *written = "";
    while ((int)strlen(written) < length) {
        int32_t best = 0;
        for (int32_t id = 1; id <= TURN_END; id++)
            best = logits[id] > logits[best] ? id : best;
        if (best > MERGED)
            break;
        written = formatted("%s%s", written, TOKENS[best]);
        logits = decoder_feed(decoder, &best, 1);
    }
    decoder_free(decoder);
    return formatted("%.*s", length, written);
}

START_TEST(a_prompt_is_read_as_it_stands_and_a_special_token_ends_the_sample) {
    set("temperature", "0");
    set("length", "12");
    set("echo", "off");
    const char *prompts[] = {"mama", "tea", "a\nmat", "yes", "n"};
    for (size_t i = 0; i < COUNT_OF(prompts); i++)
        ck_assert_str_eq(sample(prompts[i]), greedy(prompts[i], 12));
    set("temperature", "100");
    set("length", "100000");
    for (int i = 0; i < 20; i++) {
        const char *text = sample("tea");
        assert_lacks(text, "<");
        ck_assert_uint_lt(strlen(text), 200);
    }
}
END_TEST

START_TEST(a_stop_text_and_the_length_can_end_a_sample_within_a_token) {
    set("temperature", "100");
    set("echo", "off");
    int merged = 0;
    for (int i = 0; i < 100; i++) {
        const char *seed = formatted("%d", i), *limits[][2] = {{"99", ""}, {"1", ""}, {"99", "m"}}, *texts[3];
        for (int limit = 0; limit < 3; limit++) {
            set("seed", seed);
            set("length", limits[limit][0]);
            set("stop", limits[limit][1]);
            texts[limit] = sample("t");
        }
        ck_assert_str_eq(texts[1], formatted("%.1s", texts[0]));
        ck_assert_str_eq(texts[2], formatted("%.*s", (int)strcspn(texts[0], "m") + 1, texts[0]));
        merged += strncmp(texts[0], "ma", 2) == 0;
    }
    ck_assert_int_gt(merged, 0);
}
END_TEST

START_TEST(a_chat_replies_to_the_whole_conversation) {
    /* The special tokens get logits of zero, so that they seldom cut a reply short. */
    Parameter *head = parameters_find(model->parameters, "head");
    memset(parameter_values(model->parameters, head) + (size_t)END_OF_DOCUMENT * head->cols, 0,
           3 * sizeof(float) * head->cols);
    set("temperature", "0");
    set("length", "8");
    size_t replied = 0;
    for (int round = 0; round < 2; round++) {
        set("chat", "on");
        const char *text = formatted("<|im_start|>system\n%s<|im_end|>\n", round ? "stay" : "tea");
        const char *messages[] = {"mama", "yes", "true"};
        for (size_t i = 0; i < COUNT_OF(messages); i++) {
            text = formatted("%s<|im_start|>user\n%s<|im_end|>\n<|im_start|>assistant\n", text, messages[i]);
            const char *reply = sample(messages[i]);
            ck_assert_str_eq(reply, greedy(text, 8));
            text = formatted("%s%s<|im_end|>\n", text, reply);
            replied += strlen(reply);
        }
        set("system", "stay");
    }
    ck_assert_uint_gt(replied, 12);
}
END_TEST

START_TEST(the_default_cut_off_is_lower_than_for_characters) {
    const char *cut_offs[] = {NULL, "0.02", "0.07"}, *texts[3];
    set("count", "400");
    set("length", "2"); /* too short to repeat itself, which lifts the default */
    for (int i = 0; i < 3; i++) {
        if (cut_offs[i])
            set("min-p", cut_offs[i]);
        set("seed", "1");
        texts[i] = sample("tea");
    }
    ck_assert_str_eq(texts[0], texts[1]);
    ck_assert_str_ne(texts[0], texts[2]);
}
END_TEST

START_TEST(another_template_is_refused_by_name) {
    model->pretrained->chat = (Chat){CHAT_OTHER, "Llama 3", "", ""};
    ck_assert_int_eq(scrawl_sampler_set(sampler, "chat", "on", &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "Llama 3");
}
END_TEST

Suite *sample_pretrained_suite(void) {
    Suite *suite = suite_create("sample_pretrained");
    TCase *tests = tcase_create("pretrained");
    tcase_add_checked_fixture(tests, make_sampler, free_sampler);
    tcase_add_test(tests, a_prompt_is_read_as_it_stands_and_a_special_token_ends_the_sample);
    tcase_add_test(tests, a_stop_text_and_the_length_can_end_a_sample_within_a_token);
    tcase_add_test(tests, a_chat_replies_to_the_whole_conversation);
    tcase_add_test(tests, the_default_cut_off_is_lower_than_for_characters);
    tcase_add_test(tests, another_template_is_refused_by_name);
    suite_add_tcase(suite, tests);
    return suite;
}
