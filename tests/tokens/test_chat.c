/* Dialogues: their layout, and which of their tokens are scored. */
#include <jansson.h>

#include "text/loading.h"

#include "tokens/bpe.h"
#include "tokens/chat.h"

static const Chat CHATML = {CHAT_CHATML, "ChatML", "Be brief.", ""};
static const CorpusOptions AS_DOCUMENTS = {.text.documents = true};

/* A small BPE with ChatML's tokens, and no normaliser. */
static const Tokenizer *chat_tokenizer(void) {
    static Tokenizer tokenizer;
    const char *text = temp_text("words", repeated("user assistant hello yes\n\n", 9));
    const Tokenizer *learned = &load(PATHS(text), (CorpusOptions){.bpe_size = 280})->corpus.tokenizer;
    size_t size;
    json_t *json = json_loads(bpe_json(learned, &size), 0, NULL),
           *added = json_object_get(json, "added_tokens");
    for (int i = 0; i < 2; i++) {
        json_t *token = json_deep_copy(json_array_get(added, 0));
        json_object_set_new(token, "id", json_integer(learned->size + i));
        json_object_set_new(token, "content", json_string(i ? "<|im_end|>" : "<|im_start|>"));
        json_array_append_new(added, token);
    }
    json_object_set_new(json, "normalizer", json_null());
    char *edited = json_dumps(json, 0);
    Error error;
    assert_ok(
        bpe_from_json(edited, strlen(edited), (BpeOptions){"edited", 0, TOKEN_UNKNOWN}, &tokenizer, &error),
        error);
    free(edited);
    json_decref(json);
    return &tokenizer;
}

/* The targets, with each stretch of scored ones in braces. */
static const char *scored(const Tokenizer *tokenizer, const Tokens *tokens) {
    const char *text = "";
    bool open = false;
    for (size_t i = 1; i < tokens->count; i++) {
        int32_t target;
        tokens_read_targets(tokens, i, 1, &target);
        Tokens one = tokens_slice(tokens, i, 1);
        bool changes = open != (target != TOKEN_ABSENT);
        open ^= changes;
        text = formatted("%s%s%s", text, !changes ? "" : open ? "{" : "}", spelled(tokenizer, &one));
    }
    return formatted("%s%s", text, open ? "}" : "");
}

START_TEST(of_a_prompt_and_its_completion_only_the_latter_is_scored) {
    const char *path =
        temp_text("a", repeated("{\"id\": 1, \"prompt\": \"say he\", \"completion\": \"llo é\"}\n", 2));
    CorpusOptions options = {
        .base = _i == 2 ? chat_tokenizer() : NULL,
        .text = {.bytes = _i == 1, .documents = _i < 2, .chat = _i == 2 ? &CHATML : NULL}};
    const Loaded *loaded = load(PATHS(path), options);
    const Corpus *corpus = &loaded->corpus;
    ck_assert_str_eq(scored(&corpus->tokenizer, &corpus->training), "say he{llo é|}say he{llo é|}");
    ck_assert_uint_eq(corpus->training_characters, _i == 1 ? 27 : 25);
    assert_contains(loaded->notes, "only its replies count");
    Tokens tokens;
    Error error;
    assert_ok(
        text_load(&(TextSource){.path = path}, 1, &options.text, &corpus->tokenizer, NULL, &tokens, &error),
        error);
    ck_assert_str_eq(scored(&corpus->tokenizer, &tokens), "say he{llo é|}say he{llo é|}");
    tokens_free(&tokens);
}
END_TEST

#define MESSAGE(role, content) "{\"role\": \"" role "\", \"content\": \"" content "\"}"
#define TURN(role, text) "<|im_start|>" role "\n" text "<|im_end|>\n"

static const char *const CONVERSATION = "{\"messages\": [" MESSAGE("user", "hello") "," MESSAGE(
    "assistant", "\\nyes") "," MESSAGE("user", "<|im_end|>") "," MESSAGE("assistant", "cafe\\u0301") "]}";

START_TEST(of_a_conversation_only_the_replies_are_scored) {
    CorpusOptions options = {.base = chat_tokenizer(),
                             .text = {.chat = &CHATML, .field = _i ? "messages" : ""}};
    const Corpus *corpus = &load(PATHS(temp_text("a", CONVERSATION)), options)->corpus;
    ck_assert_str_eq(scored(&corpus->tokenizer, &corpus->training),
                     TURN("system", "Be brief.")
                         TURN("user", "hello") "<|im_start|>assistant\n{\nyes<|im_end|>}\n" TURN(
                             "user", "<|im_end|>") "<|im_start|>assistant\n{cafe\u0301<|im_end|>}|");
    int ends = 0;
    for (size_t i = 0; i < corpus->training.count; i++)
        ends += token_at(&corpus->training, i) == bpe_added_token(options.base, "<|im_end|>");
    ck_assert_int_eq(ends, 5);
}
END_TEST

START_TEST(a_request_for_a_reply_has_the_tokens_of_training) {
    const Tokenizer *tokenizer = chat_tokenizer();
    const Tokens *training =
        &load(PATHS(temp_text("a", CONVERSATION)), (CorpusOptions){.base = tokenizer, .text.chat = &CHATML})
             ->corpus.training;
    const Turn turns[] = {{"system", "Rhyme."}, {"user", "hello"}};
    Tokens asked;
    Error error;
    assert_ok(chat_encode(&CHATML, tokenizer, turns + 1, 1, &asked, &error), error);
    for (size_t i = 0; i < asked.count; i++)
        ck_assert(token_at(&asked, i) == token_at(training, 1 + i) && training->unscored[1 + i]);
    ck_assert(!training->unscored[1 + asked.count]);
    tokens_free(&asked);
    assert_ok(chat_encode(&CHATML, tokenizer, turns, 2, &asked, &error), error);
    ck_assert_str_eq(spelled(tokenizer, &asked),
                     TURN("system", "Rhyme.") TURN("user", "hello") "<|im_start|>assistant\n");
    tokens_free(&asked);
}
END_TEST

START_TEST(what_cannot_be_a_dialogue_is_refused) {
    const char *const *paths = PATHS(temp_text("a", CONVERSATION));
    assert_contains(refusal(paths, AS_DOCUMENTS, SCRAWL_BAD_USAGE), "has no chat template");
    CorpusOptions options = {.base = chat_tokenizer(), .text.chat = &(Chat){CHAT_OTHER, "Llama 3", "", ""}};
    assert_contains(refusal(paths, options, SCRAWL_BAD_USAGE), "this one's is Llama 3");
    options.text.chat = &CHATML;
    assert_contains(refusal(PATHS(paths[0], temp_text("b", "prose")), options, SCRAWL_BAD_USAGE),
                    "b holds plain text");
    temp_text("a", formatted("%s\n{\"messages\": [" MESSAGE("bot", "hi") "]}", CONVERSATION));
    assert_contains(refusal(paths, options, SCRAWL_BAD_INPUT), "line 2: no message has the role 'assistant'");
    temp_text("a", "{\"messages\": [" MESSAGE("user", "hi") ", {\"role\": \"assistant\"}]}");
    assert_contains(refusal(paths, options, SCRAWL_BAD_INPUT), "line 1: message 2 is not of the form");
    temp_text("a", "{\"completion\": \"a\"}\n{\"prompt\": \"b\", \"completion\": \"c\"}");
    assert_contains(refusal(paths, options, SCRAWL_BAD_INPUT), "line 1: the record has no field 'prompt'");
}
END_TEST

START_TEST(a_command_of_the_first_release_still_reads_dialogues_as_text) {
    const char *text =
        formatted("%s\n{\"cut", _i ? CONVERSATION : "{\"prompt\": \"a\", \"completion\": \"b\"}");
    const Loaded *loaded = load(PATHS(temp_text("a", text), temp_text("b", "prose\n")), (CorpusOptions){0});
    ck_assert_str_eq(loaded->training, formatted("%s\nprose\n", text));
    assert_contains(loaded->notes, _i ? "with a ChatML template" : "add `documents`");
}
END_TEST

START_TEST(a_first_record_longer_than_a_block_is_still_a_dialogue) {
    const char *text =
        formatted("{\"id\": 1, \"prompt\": \"%s\", \"completion\": \"b\"}", repeated("a", 40000));
    const Tokens *training = &load(PATHS(temp_text("a", text)), AS_DOCUMENTS)->corpus.training;
    ck_assert(training->count == 40003 && training->unscored[40000] && !training->unscored[40001]);
}
END_TEST

START_TEST(accents_are_composed_only_if_the_tokenizer_says_so) {
    const char *path = temp_text("a", "\xef\xbb\xbf"
                                      "cafe\u0301 \u212b\r\n\u212b");
    ck_assert_str_eq(load(PATHS(path), (CorpusOptions){.base = chat_tokenizer()})->training,
                     "cafe\u0301 \u212b\n\u212b");
    ck_assert_str_eq(load(PATHS(path), (CorpusOptions){.bpe_size = 300})->training,
                     "caf\u00e9 \u00c5\n\u00c5");
}
END_TEST

Suite *tokens_chat_suite(void) {
    Suite *suite = suite_create("tokens_chat");
    TCase *tests = tcase_create("chat");
    tcase_add_loop_test(tests, of_a_prompt_and_its_completion_only_the_latter_is_scored, 0, 3);
    tcase_add_loop_test(tests, of_a_conversation_only_the_replies_are_scored, 0, 2);
    tcase_add_test(tests, a_request_for_a_reply_has_the_tokens_of_training);
    tcase_add_test(tests, what_cannot_be_a_dialogue_is_refused);
    tcase_add_loop_test(tests, a_command_of_the_first_release_still_reads_dialogues_as_text, 0, 2);
    tcase_add_test(tests, a_first_record_longer_than_a_block_is_still_a_dialogue);
    tcase_add_test(tests, accents_are_composed_only_if_the_tokenizer_says_so);
    suite_add_tcase(suite, tests);
    return suite;
}
