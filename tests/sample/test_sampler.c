#include "model/decoder.h"
#include "sample/sampler.h"
#include "support/expect.h"
#include "support/files.h"

static uint32_t symbols[] = {'\n', 'a', 'b', 'c'};
static Model *model;
static Machine machine;

/* An untrained model whose weights are large enough for each prediction to depend on the context. */
static void make_model(void) {
    Settings settings;
    Error error;
    settings_defaults(&settings);
    settings.layers = settings.heads = settings.threads = 1;
    settings.width = 16;
    settings.context = 8;
    settings.embedding_scale = 0.3;
    settings.tied_head = false;
    settings.precision = PRECISION_FP32;
    assert_ok(machine_for_use(&settings, NULL, &machine, &error), error);
    assert_ok(model_create(&settings, &(Tokenizer){.symbols = symbols, .size = 4, .kind = &CHARACTER_TOKENS},
                           &model, &error),
              error);
}

static void free_model(void) {
    model_free(model);
}

static SampleRequest request_for(const char *prompt, int length, int count) {
    return (SampleRequest){.prompt = prompt,
                           .length = length,
                           .count = count,
                           .seed = 1,
                           .echo = true,
                           .choice = {1, 0, 1, 0, 1}};
}

typedef struct {
    char samples[40][200];
    int ended, pieces, stop_after;
    Status status;
    Error error;
} Heard;

static int hear(void *context, const char *piece, size_t size) {
    Heard *heard = context;
    ck_assert((piece != NULL) == (size > 0));
    if (piece)
        strncat(heard->samples[heard->ended], piece, size);
    heard->ended += !piece;
    return ++heard->pieces == heard->stop_after;
}

static Heard listen_until(SampleRequest request, int stop_after) {
    Heard heard = {.stop_after = stop_after};
    Sampler sampler = {.model = model, .machine = machine};
    heard.status = sampler_run(&sampler, &request, hear, &heard, &heard.error);
    sampler_close(&sampler);
    return heard;
}

static Heard listen_to(SampleRequest request) {
    Heard heard = listen_until(request, 0);
    assert_ok(heard.status, heard.error);
    ck_assert_int_eq(heard.ended, request.count);
    return heard;
}

START_TEST(greedy_sampling_follows_the_decoder_past_the_context) {
    SampleRequest request = request_for("cab", 30, 1);
    request.choice.temperature = 0;
    Heard heard = listen_to(request);
    Decoder *decoder;
    assert_ok(decoder_create(model, &machine, 1, &decoder, &heard.error), heard.error);
    char expected[34] = "cab";
    const float *logits = decoder_feed(decoder, (int32_t[]){3, 1, 2}, 3);
    for (int i = 3; i < 33; i++) {
        int32_t best = 0;
        for (int32_t id = 1; id < 4; id++)
            best = logits[id] > logits[best] ? id : best;
        expected[i] = (char)symbols[best];
        logits = decoder_feed(decoder, &best, 1);
    }
    decoder_free(decoder);
    ck_assert_str_eq(heard.samples[0], expected);
}
END_TEST

START_TEST(a_sample_depends_on_its_number_and_the_seed_but_not_on_the_count) {
    Heard many = listen_to(request_for("a", 30, 35)), some = listen_to(request_for("a", 30, 17));
    for (int i = 0; i < 17; i++) {
        ck_assert_uint_eq(strlen(many.samples[i]), 31);
        ck_assert_str_eq(many.samples[i], some.samples[i]);
        ck_assert_str_ne(many.samples[i], many.samples[i + 16]);
    }
    SampleRequest reseeded = request_for("a", 30, 1);
    reseeded.seed = 2;
    some = listen_to(reseeded);
    ck_assert_str_ne(some.samples[0], many.samples[0]);
}
END_TEST

START_TEST(an_empty_prompt_prints_only_new_characters_and_no_blank_line_first) {
    Heard empty = listen_to(request_for(NULL, 20, 40));
    for (int i = 0; i < 40; i++) {
        ck_assert_uint_eq(strlen(empty.samples[i]), 20);
        ck_assert_int_ne(empty.samples[i][0], '\n');
    }
    Heard nothing_new = listen_to(request_for("abc", 0, 2));
    ck_assert_str_eq(nothing_new.samples[1], "abc");
}
END_TEST

/* With every logit equal, the likeliest token is the lowest that is not among the recent ones. */
START_TEST(the_repeat_penalty_covers_its_window_of_the_prompt_and_the_sample) {
    Parameter *head = parameters_find(model->parameters, "head");
    float *rows = parameter_values(model->parameters, head);
    for (size_t i = (size_t)head->cols; i < parameter_size(head); i++)
        rows[i] = rows[i - (size_t)head->cols];
    SampleRequest request = request_for("c\n", 9, 1);
    request.choice = (Choice){0, 0, 1, 0, 2};
    request.repeat_window = 2;
    Heard heard = listen_to(request);
    ck_assert_str_eq(heard.samples[0], "c\nab\nab\nab\n");
}
END_TEST

START_TEST(a_sieve_keeps_the_samples_that_pass_in_their_order) {
    model->settings.lines = true;
    Heard all = listen_to(request_for("a", 150, 40));
    SampleRequest request = request_for("a", 150, 5);
    request.echo = false;
    request.sieve = (Sieve){.unique = true, .min_length = 2, .max_length = 4};
    Heard kept = listen_to(request);
    for (int i = 0, found = 0; found < 5; i++) {
        bool passes = strlen(all.samples[i]) >= 2 && strlen(all.samples[i]) <= 4;
        for (int earlier = 0; earlier < i; earlier++)
            passes &= strcmp(all.samples[earlier], all.samples[i]) != 0;
        if (passes)
            ck_assert_str_eq(kept.samples[found++], all.samples[i] + 1);
    }
}
END_TEST

START_TEST(a_stop_text_ends_each_sample_at_its_first_new_occurrence) {
    SampleRequest request = request_for("aba", 150, 20);
    Heard whole = listen_to(request);
    request.stop = "ab";
    Heard stopped = listen_to(request);
    for (int i = 0; i < 20; i++) {
        char *found = strstr(whole.samples[i] + 3, "ab");
        ck_assert_ptr_nonnull(found);
        found[2] = '\0';
        ck_assert_str_eq(stopped.samples[i], whole.samples[i]);
    }
}
END_TEST

START_TEST(a_lines_model_writes_whole_lines_and_no_empty_one) {
    Heard prose = listen_to(request_for("\nb", 150, 40));
    model->settings.lines = true;
    Heard lines = listen_to(request_for("b", 150, 40)), unprompted = listen_to(request_for("", 150, 40));
    for (int i = 0; i < 40; i++) {
        const char *line = prose.samples[i] + 1;
        ck_assert_str_eq(lines.samples[i], formatted("%.*s", (int)strcspn(line, "\n"), line));
        ck_assert_str_ne(unprompted.samples[i], "");
        assert_lacks(unprompted.samples[i], "\n");
    }
}
END_TEST

START_TEST(the_first_sample_streams_and_the_writer_can_stop_it) {
    SampleRequest endless = request_for("ab", 0, 3);
    endless.length = INT64_MAX;
    Heard heard = listen_until(endless, 6);
    ck_assert_int_eq(heard.status, SCRAWL_STOPPED);
    ck_assert_uint_eq(strlen(heard.samples[0]), 2 + 5);
}
END_TEST

START_TEST(a_bad_request_writes_nothing) {
    Heard heard = listen_until(request_for("aZ", 5, 1), 0);
    ck_assert_int_ne(heard.status, SCRAWL_OK);
    ck_assert_int_eq(heard.pieces, 0);
    assert_contains(heard.error.message, "the prompt has 'Z'");
}
END_TEST

START_TEST(a_sampler_forgets_earlier_requests) {
    Sampler sampler = {.model = model, .machine = machine};
    Error error;
    Heard heard[3] = {0};
    SampleRequest requests[3] = {request_for("c", 20, 3), request_for("bb", 5, 2), request_for("a", 20, 2)};
    for (int i = 0; i < 3; i++)
        assert_ok(sampler_run(&sampler, &requests[i], hear, &heard[i], &error), error);
    sampler_close(&sampler);
    Buffer fresh = {0};
    assert_ok(sample_text(model, &machine, &requests[2], &fresh, &error), error);
    ck_assert_str_eq(fresh.data, formatted("%s\n%s", heard[2].samples[0], heard[2].samples[1]));
    buffer_free(&fresh);
}
END_TEST

Suite *sample_sampler_suite(void) {
    Suite *suite = suite_create("sample_sampler");
    TCase *tests = tcase_create("sampler");
    tcase_add_checked_fixture(tests, make_model, free_model);
    tcase_add_test(tests, greedy_sampling_follows_the_decoder_past_the_context);
    tcase_add_test(tests, a_sample_depends_on_its_number_and_the_seed_but_not_on_the_count);
    tcase_add_test(tests, an_empty_prompt_prints_only_new_characters_and_no_blank_line_first);
    tcase_add_test(tests, the_repeat_penalty_covers_its_window_of_the_prompt_and_the_sample);
    tcase_add_test(tests, a_sieve_keeps_the_samples_that_pass_in_their_order);
    tcase_add_test(tests, a_stop_text_ends_each_sample_at_its_first_new_occurrence);
    tcase_add_test(tests, a_lines_model_writes_whole_lines_and_no_empty_one);
    tcase_add_test(tests, the_first_sample_streams_and_the_writer_can_stop_it);
    tcase_add_test(tests, a_bad_request_writes_nothing);
    tcase_add_test(tests, a_sampler_forgets_earlier_requests);
    suite_add_tcase(suite, tests);
    return suite;
}
