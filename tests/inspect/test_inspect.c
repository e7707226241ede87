#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"
#include "inspect/inspect.h"
#include "support/expect.h"
#include "support/files.h"
#include "tokens/bpe.h"

enum { LENGTH = 70 }; /* more than a tile of the fused kernel */

static Settings one_thread;
static Arena arena;
static Model *model;

/* A model of the letters a to h, a line break and a boundary, with weights of order one. `changes` is
 * "name=value name=value". */
static void make_model(const char *changes) {
    uint32_t symbols[] = {'\n', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', SYMBOL_BOUNDARY};
    Error error;
    Settings settings;
    settings_defaults(&settings);
    char name[32], value[32], *text = formatted("layers=2 heads=3 width=24 context=%d %s", LENGTH, changes);
    for (int used; sscanf(text, " %31[^=]=%31s%n", name, value, &used) == 2; text += used)
        assert_ok(settings_set(&settings, name, value, &error), error);
    assert_ok(settings_set(&one_thread, "threads", "1", &error), error);
    Tokenizer tokenizer = {.symbols = symbols, .size = COUNT_OF(symbols), .kind = &CHARACTER_TOKENS};
    assert_ok(model_create(&settings, &tokenizer, &model, &error), error);
    for (int p = 0; p < model->parameters->count; p++) {
        const Parameter *entry = &model->parameters->entries[p];
        double deviation = entry->init.role == SCRAWL_MATRIX ? 1 / sqrt(entry->cols) : 0.5;
        for (size_t i = 0; i < parameter_size(entry); i++)
            model->parameters->values[entry->offset + i] = entry->init.mean + deviation * random_normal(p, i);
    }
}

static void release(void) {
    model_free(model);
    arena_free(&arena);
}

static float *weights_named(const char *name) {
    return model->parameters->values + parameters_find(model->parameters, name)->offset;
}

static char *letters(int count) {
    char *text = formatted("%*s", count, "");
    for (int i = 0; i < count; i++)
        text[i] = (char)('a' + random_bits(7, i) % 8);
    for (int i = 20; model->settings.lines && i < count; i += 23)
        text[i] = '\n';
    return text;
}

static Inspection inspect(const char *prompt, int layer, int head) {
    Inspection inspection;
    Error error;
    InspectRequest request = {model, prompt, layer, head, .settings = one_thread};
    assert_ok(inspect_prompt(&request, &arena, &inspection, &error), error);
    return inspection;
}

static const char *const VARIANTS[] = {"pos=learned",
                                       "pos=sinusoidal dropout=0.5",
                                       "pos=rope qk-norm=on norm=rms token-shift=on",
                                       "pos=alibi",
                                       "pos=relative",
                                       "pos=none attention-scale=1",
                                       "pos=alibi window=9 global-tokens=2",
                                       "residual=off",
                                       "lines=on isolate=on window=9 global-tokens=2",
                                       "kv-heads=1 width=16 head-size=8 biases=all"};

enum { UNGROUPED = COUNT_OF(VARIANTS) - 1 };

/* steps.output is the model's own tensor, which the fused kernel wrote. */
START_TEST(each_map_times_v_is_the_fused_output) {
    make_model(VARIANTS[_i]);
    for (int h = 0; h < 6; h++) {
        HeadSteps steps = inspect(letters(LENGTH), h / 3, h % 3).steps;
        ck_assert(steps.head->layer == h / 3 && steps.head->index == h % 3 && steps.size == 8);
        double worst = 0, largest = 0;
        for (int i = 0; i < LENGTH; i++)
            for (int c = 0; c < 8; c++) {
                double sum = 0;
                for (int j = 0; j < LENGTH; j++)
                    sum += (double)steps.head->weights[i * LENGTH + j] * steps.v[j * 8 + c];
                ck_assert(isfinite(sum));
                worst = fmax(worst, fabs(sum - steps.output[i * 8 + c]));
                largest = fmax(largest, fabs(sum));
            }
        ck_assert_double_lt(worst, 1e-5 * largest);
    }
}
END_TEST

START_TEST(the_steps_lead_to_the_weights) {
    make_model(VARIANTS[_i]);
    HeadSteps steps = inspect(letters(LENGTH), 1, 2).steps;
    for (int i = 0; i < LENGTH; i++) {
        const float *masked = steps.masked + i * LENGTH, *weights = steps.head->weights + i * LENGTH;
        double sum = 0;
        for (int j = 0; j < LENGTH; j++)
            sum += exp((double)masked[j]);
        for (int j = 0; j < LENGTH; j++)
            if (!(fabs(exp((double)masked[j]) / sum - weights[j]) < 1e-5))
                ck_abort_msg("query %d, key %d: %g is not the softmax of %g", i, j, weights[j], masked[j]);
    }
    double score = 0;
    for (int c = 0; c < 8; c++)
        score += steps.q[2 * 8 + c] * steps.k[5 * 8 + c];
    ck_assert_double_eq_tol(steps.scores[2 * LENGTH + 5], score, 1e-4);
    double scale = strstr(VARIANTS[_i], "attention-scale=1") ? 1 : 1 / sqrt(8);
    ck_assert_double_eq_tol(steps.scaled[2 * LENGTH + 5], score * scale, 1e-4);
}
END_TEST

/* Row i is then 1 / (i + 1) throughout: its entropy is ln(i + 1), and its mean distance i / 2. */
START_TEST(a_head_without_queries_looks_evenly) {
    make_model("");
    memset(weights_named("blocks.1.mixer.query") + 8 * 24, 0, sizeof(float[8][24]));
    Inspection inspection = inspect(letters(5), ANY_PLACE, ANY_PLACE);
    ck_assert_double_eq_tol(inspection.heads[4].entropy, log(120) / 5, 1e-5);
    ck_assert_double_eq_tol(inspection.heads[4].distance, 1, 1e-5);
    ck_assert_double_lt(inspection.heads[3].entropy, log(120) / 5 - 1e-3);
}
END_TEST

/* Zeroing a head's rows of the value matrix silences it in another way. */
START_TEST(the_loss_rise_is_that_of_a_model_without_the_head) {
    make_model(VARIANTS[_i]);
    Inspection whole = inspect(letters(LENGTH), ANY_PLACE, ANY_PLACE);
    for (int h = 0; h < 6; h++) {
        float kept[8][24], *rows = weights_named(formatted("blocks.%d.mixer.value", h / 3)) + h % 3 * 8 * 24;
        memcpy(kept, rows, sizeof kept);
        memset(rows, 0, sizeof kept);
        double rise = inspect(letters(LENGTH), 0, 0).loss - whole.loss;
        memcpy(rows, kept, sizeof kept);
        ck_assert_double_gt(fabs(rise), 1e-4);
        ck_assert_double_eq_tol(whole.heads[h].loss_rise, rise, 1e-5);
        ck_assert_double_ge(whole.steps.head->loss_rise, whole.heads[h].loss_rise);
    }
}
END_TEST

/* Heads that share their values can only be told apart by their columns of the output matrix. */
START_TEST(a_head_of_a_group_is_switched_off_alone) {
    make_model("heads=4 kv-heads=2 head-size=8 biases=all");
    Inspection whole = inspect(letters(LENGTH), ANY_PLACE, ANY_PLACE);
    HeadSteps first = inspect(letters(LENGTH), 0, 0).steps, second = inspect(letters(LENGTH), 0, 1).steps;
    ck_assert_mem_eq(first.k, second.k, sizeof(float[LENGTH][8]));
    ck_assert_mem_ne(first.k, inspect(letters(LENGTH), 0, 2).steps.k, sizeof(float[LENGTH][8]));
    for (int row = 0; row < 24; row++)
        memset(weights_named("blocks.0.mixer.output") + row * 32 + 8, 0, sizeof(float[8]));
    ck_assert_double_gt(fabs(whole.heads[1].loss_rise), 1e-4);
    ck_assert_double_eq_tol(whole.heads[1].loss_rise, inspect(letters(LENGTH), 0, 0).loss - whole.loss, 1e-5);
}
END_TEST

START_TEST(a_model_of_documents_reads_the_prompt_as_the_start_of_one) {
    make_model("documents=on isolate=on");
    Inspection inspection = inspect("bad", 0, 0);
    ck_assert(inspection.count == 4 && inspection.tokens[0].spelled && !inspection.tokens[1].spelled);
    ck_assert_str_eq(inspection.tokens[0].label, END_OF_TEXT);
    double sum =
        inspection.tokens[1].surprise + inspection.tokens[2].surprise + inspection.tokens[3].surprise;
    ck_assert_double_eq_tol(inspection.loss, sum / 3, 1e-6);
}
END_TEST

/* Every byte, and added tokens: a long one of two-byte characters, markup, and one with a line break. */
static void make_bpe_model(const char *long_token) {
    Buffer json = {0};
    buffer_printf(&json,
                  "{\"pre_tokenizer\":{\"type\":\"ByteLevel\",\"add_prefix_space\":false},"
                  "\"decoder\":{\"type\":\"ByteLevel\"},\"added_tokens\":[{\"id\":256,\"content\":\"%s\"},"
                  "{\"id\":257,\"content\":\"<i> b\"},{\"id\":258,\"content\":\"\\n.\"}],"
                  "\"model\":{\"type\":\"BPE\",\"merges\":[],\"vocab\":{",
                  long_token);
    for (int byte = 0; byte < 256; byte++)
        buffer_printf(&json, "\"\\u%04x\":%d%s", bpe_stand_in((uint8_t)byte), byte, byte < 255 ? "," : "}}}");
    Tokenizer tokenizer;
    Error error;
    assert_ok(
        bpe_from_json(json.data, json.size, (BpeOptions){.name = "test", .boundary = -1}, &tokenizer, &error),
        error);
    make_model("");
    Settings settings = model->settings;
    settings.tokenizer = TOKENIZER_BPE;
    model_free(model);
    assert_ok(model_create(&settings, &tokenizer, &model, &error), error);
    tokenizer_free(&tokenizer);
    buffer_free(&json);
}

START_TEST(tokens_of_many_bytes_are_labelled_and_the_loss_is_a_characters) {
    char *twenty = "";
    for (int i = 0; i < 20; i++)
        twenty = formatted("%s\u00e9", twenty);
    make_bpe_model(formatted("a%s%s", twenty, twenty));
    Inspection inspection = inspect(formatted("xa%s%s<i> b\n.\u00df", twenty, twenty), 0, 0);
    const InspectedToken *tokens = inspection.tokens;
    ck_assert(inspection.count == 6 && inspection.characters == 1 + 41 + 5 + 2 + 1);
    ck_assert_str_eq(tokens[1].label, formatted("a%s%.18s...", twenty, twenty));
    ck_assert(tokens[3].breaks_line && !tokens[2].breaks_line && tokens[4].spelled);
    ck_assert_str_eq(tokens[5].label, "\\x9f");
    double sum = 0;
    for (int i = 1; i < 6; i++)
        sum += tokens[i].surprise;
    ck_assert_double_eq_tol(inspection.loss, sum / 49, 1e-6);
    Buffer page = {0};
    inspect_page_write(&page, "run", &inspection);
    assert_contains(page.data, "<kbd>&lt;i&gt;\u2423b</kbd>");
    assert_lacks(page.data, "<i>");
    buffer_free(&page);
}
END_TEST

static Inspection inspect_deep(int layers, int layer) {
    release();
    make_model(formatted("layers=%d heads=8 width=8", layers));
    return inspect("abc", layer, ANY_PLACE);
}

/* The heads of a layer cost what those of the last one do, and a whole layer for each that follows. */
START_TEST(a_head_is_switched_off_without_running_the_layers_before_it) {
    size_t last = inspect_deep(1, 0).ops_replayed;
    size_t whole_layer = inspect_deep(2, 0).ops_replayed - 2 * last;
    ck_assert_uint_eq(inspect_deep(8, 0).ops_replayed, 8 * last + (1 + 2 + 3 + 4 + 5 + 6 + 7) * whole_layer);
}
END_TEST

START_TEST(the_work_on_a_deep_model_grows_with_its_layers_and_not_their_square) {
    size_t work = inspect_deep(40, ANY_PLACE).ops_replayed;
    Inspection deep = inspect_deep(160, ANY_PLACE);
    ck_assert_uint_lt(deep.ops_replayed, 5 * work);
    assert_contains(deep.notes[0], "`layer`");
    ck_assert(isnan(deep.heads[0].loss_rise) && isfinite(deep.steps.head->loss_rise));

    double rise = inspect("abc", 0, ANY_PLACE).heads[0].loss_rise;
    memset(weights_named("blocks.0.mixer.value"), 0, sizeof(float[8]));
    ck_assert_double_gt(fabs(rise), 1e-4);
    ck_assert_double_eq_tol(rise, inspect("abc", 159, 0).loss - deep.loss, 1e-5);
}
END_TEST

/* Switching off a head of the last layer takes its output matrix, its FFN and the model's head, on 32 rows
 * at least. The layer before it is measured only if the three heads leave some operations over. */
START_TEST(loss_rises_stop_at_a_number_of_operations) {
    make_model("layers=3 ffn=gelu ffn-width=40");
    int length = _i / 2 ? 50 : 4, over = _i % 2;
    double last_layer = 3 * 2.0 * MAX(length, 32) * 24 * (24 + 2 * 40 + 10);
    InspectRequest request = {model, letters(length), ANY_PLACE, ANY_PLACE, .settings = one_thread};
    request.replay_flops = last_layer + over;
    Inspection inspection;
    Error error;
    assert_ok(inspect_prompt(&request, &arena, &inspection, &error), error);
    for (int h = 0; h < 9; h++)
        ck_assert_msg(!isnan(inspection.heads[h].loss_rise) == (h / 3 >= 2 - over), "head %d", h);
    assert_contains(inspection.notes[0], formatted("below layer %d", 2 - over));
}
END_TEST

START_TEST(the_guesses_are_the_least_surprising_continuations) {
    make_model("");
    const Guess *guesses = inspect("badge", 0, 0).tokens[4].next;
    for (int letter = 'a'; letter <= 'h'; letter++) {
        double probability = exp(-inspect(formatted("badge%c", letter), 0, 0).tokens[5].surprise);
        int rank = 0;
        while (rank < GUESSES && guesses[rank].label[0] != letter)
            rank++;
        if (rank < GUESSES)
            ck_assert_double_eq_tol(guesses[rank].probability, probability, 1e-5);
        if (rank > 0)
            ck_assert_double_lt(probability, guesses[rank - 1].probability);
    }
}
END_TEST

START_TEST(of_a_long_prompt_the_end_is_shown_with_a_note) {
    make_model("");
    const char *prompt = letters(LENGTH + 30);
    Inspection cut = inspect(prompt, 0, 0), end = inspect(prompt + 30, 0, 0);
    ck_assert(cut.left_out == 30 && cut.count == LENGTH && !end.note_count);
    ck_assert_double_eq(cut.loss, end.loss);
    assert_contains(cut.notes[0], "has 100 characters and the context is 70");
    assert_lacks(cut.notes[0], "`context`"); /* which learned positions rule out */
}
END_TEST

START_TEST(a_long_context_cannot_make_a_page_too_large_to_open) {
    make_model("layers=1 heads=1 width=2 context=4096");
    Inspection cut = inspect(letters(4096), 0, 0);
    ck_assert_int_lt(cut.count, 1500);
    assert_contains(cut.notes[0], "a page of this model's maps holds");
}
END_TEST

START_TEST(predictions_that_overflow_are_refused) {
    make_model("");
    for (int c = 0; c < 24; c++)
        weights_named("norm")[c] = 3e38F;
    Inspection inspection;
    InspectRequest request = {model, "abc", .settings = one_thread};
    ck_assert_int_eq(inspect_prompt(&request, &arena, &inspection, NULL), SCRAWL_DIVERGED);
}
END_TEST

/* Random weights give noisy maps, which compress worst. */
START_TEST(a_page_of_256_characters_and_36_heads_is_under_10_mb) {
    make_model("layers=6 heads=6 width=12 context=256");
    Inspection inspection = inspect(letters(256), ANY_PLACE, ANY_PLACE);
    ck_assert(inspection.count == 256 && inspection.head_count == 36);
    Buffer page = {0};
    inspect_page_write(&page, "run", &inspection);
    ck_assert(!page.failed);
    ck_assert_uint_lt(page.size, 10000000);
    buffer_free(&page);
}
END_TEST

START_TEST(the_page_holds_the_weights_that_were_found) {
    make_model("");
    Inspection inspection = inspect(letters(20), 0, 0);
    Buffer page = {0};
    inspect_page_write(&page, "run", &inspection);
    char *cursor = strstr(page.data, "const WEIGHTS =");
    for (int h = 0; h < 6; h++)
        for (int i = 0; i < 20; i++)
            for (int j = 0; j <= i; j++) {
                double shown = strtod(cursor + strcspn(cursor, "0123456789"), &cursor) / 10000;
                ck_assert_double_eq_tol(shown, inspection.heads[h].weights[i * 20 + j], 0.51e-4);
            }
    buffer_free(&page);
}
END_TEST

Suite *inspect_inspect_suite(void) {
    Suite *suite = suite_create("inspect_inspect");
    TCase *tests = tcase_create("inspect");
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, each_map_times_v_is_the_fused_output, 0, COUNT_OF(VARIANTS));
    tcase_add_loop_test(tests, the_steps_lead_to_the_weights, 0, COUNT_OF(VARIANTS));
    tcase_add_test(tests, a_head_without_queries_looks_evenly);
    tcase_add_loop_test(tests, the_loss_rise_is_that_of_a_model_without_the_head, 0, UNGROUPED);
    tcase_add_test(tests, a_head_of_a_group_is_switched_off_alone);
    tcase_add_test(tests, a_model_of_documents_reads_the_prompt_as_the_start_of_one);
    tcase_add_test(tests, tokens_of_many_bytes_are_labelled_and_the_loss_is_a_characters);
    tcase_add_test(tests, a_head_is_switched_off_without_running_the_layers_before_it);
    tcase_add_test(tests, the_work_on_a_deep_model_grows_with_its_layers_and_not_their_square);
    tcase_add_loop_test(tests, loss_rises_stop_at_a_number_of_operations, 0, 4);
    tcase_add_test(tests, the_guesses_are_the_least_surprising_continuations);
    tcase_add_test(tests, of_a_long_prompt_the_end_is_shown_with_a_note);
    tcase_add_test(tests, a_long_context_cannot_make_a_page_too_large_to_open);
    tcase_add_test(tests, predictions_that_overflow_are_refused);
    tcase_add_test(tests, a_page_of_256_characters_and_36_heads_is_under_10_mb);
    tcase_add_test(tests, the_page_holds_the_weights_that_were_found);
    suite_add_tcase(suite, tests);
    return suite;
}
