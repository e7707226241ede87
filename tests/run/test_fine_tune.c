#include <math.h>

#include "base/sizes.h"
#include "interop/open.h"
#include "run/tiny_run.h"
#include "support/program.h"

static const char *stored(const char *name) {
    return project_path(formatted("tests/interop/stored/%s", name));
}

static Model *opened(const char *name) {
    Model *model;
    Error error;
    assert_ok(model_open(name, NULL, &model, &error), error);
    return model;
}

static double number_after(const char *text, const char *key) {
    const char *found = strstr(text, key);
    ck_assert_msg(found, "no %s in %.1000s", key, text);
    return strtod(found + strlen(key), NULL);
}

static double eval_loss(const char *model, const char *text) {
    Outcome scored = SCRAWL("eval", model, text, "--context", "16", "--json");
    assert_status(scored, 0);
    return number_after(scored.out, "\"loss\":");
}

static bool same_weight(const Model *a, const Model *b, const char *name) {
    const Parameter *in_a = parameters_find(a->parameters, name),
                    *in_b = parameters_find(b->parameters, name);
    float values[2][1024];
    ck_assert(in_a && in_b && parameter_size(in_a) <= COUNT_OF(values[0]));
    parameter_read(a->parameters, in_a, 0, in_a->rows, values[0]);
    parameter_read(b->parameters, in_b, 0, in_a->rows, values[1]);
    return memcmp(values[0], values[1], parameter_size(in_a) * sizeof(float)) == 0;
}

/* A model of our own, or else a pretrained one. */
static const char *const BASES[] = {NULL, "llama", "gpt2"};

static const char *make_base(int index) {
    if (BASES[index])
        return stored(BASES[index]);
    assert_ended(TRAIN(TINY_SETTINGS "layers=2 steps=10", tiny_text("first", 3000, 3), temp_path("base")),
                 SCRAWL_OK);
    return temp_path("base");
}

#define TUNE "threads=1 context=16 batch=2 "

START_TEST(a_pretrained_model_gets_what_suits_it_and_what_is_given_holds) {
    const char *text = tiny_text("text", 3000, 1), *folder = temp_path("run");
    TinyResult result = TRAIN("threads=1", text, folder, .init = stored("llama"), .preset = "quick");
    assert_ended(result, SCRAWL_OK);
    assert_contains(result.notes, "takes none of its values");
    ck_assert_double_gt(result.progress.expected_seconds, 0);
    ck_assert_double_lt(result.progress.best_val_loss, result.progress.initial_val_loss);
    Model *model = opened(folder);
    Settings used = model->settings;
    model_free(model);
    ck_assert(used.lora == 16 && used.optimizer == OPTIMIZER_ADAMW && used.ngram == 0 && used.dropout == 0);
    ck_assert_double_le(used.steps * settings_step_tokens(&used), 2.1 * 2700); /* two passes */

    assert_ended(TRAIN(TUNE "lora=0 lr=0.25 steps=3 schedule=cosine", text, temp_path("given"),
                       .init = stored("llama")),
                 SCRAWL_OK);
    model = opened(temp_path("given"));
    used = model->settings;
    model_free(model);
    ck_assert(used.lora == 0 && used.lr == 0.25 && used.steps == 3 && used.schedule == SCHEDULE_COSINE);
}
END_TEST

START_TEST(the_losses_before_and_after_are_those_that_eval_gives) {
    const char *base = make_base(_i), *text = tiny_text("text", 3000, 1), *val = tiny_text("val", 500, 2);
    Outcome tuned = SCRAWL("train", text, "--init", base, "--val", val, "--lora", "2", "--context", "16",
                           "--steps", "20", "--threads", "1", "-o", "run", "--json");
    assert_status(tuned, 0);
    double before = number_after(tuned.out, "\"initial_val_loss\":");
    ck_assert_double_eq_tol(before, eval_loss(base, val), 1e-5);
    ck_assert_double_eq_tol(number_after(tuned.out, "\"best_val_loss\":"), eval_loss("run", val), 1e-5);
    ck_assert_double_lt(eval_loss("run", val), before - 0.001);
    assert_contains(tuned.err, formatted("Before training, the validation loss is %.4f", before));
    assert_contains(read_whole(temp_path("run/report.html"), NULL),
                    formatted("the %.3f before training", before));
    assert_contains(SCRAWL("train", "run", "--resume").out, formatted("before training  %.4f", before));

    const char *command = strstr(tuned.out, "scrawl train");
    ck_assert(!strstr(command, "--optimizer") == (BASES[_i] != NULL));
    assert_status(run_shell(formatted("%.*s -o again", (int)strcspn(command, "\""), command)), 0);
    ck_assert(same_run(temp_path("run"), temp_path("again")));
}
END_TEST

static const struct {
    const char *settings;
    bool first_block_moves, last_block_moves;
} WAYS[] = {{"lora=2", false, false},
            {"lora=0", true, true},
            {"lora=0 train-blocks=1", false, true},
            {"lora=2 train-blocks=1 recompute=on dropout=0.1", false, false}};

START_TEST(each_way_trains_its_own_weights_and_resumes_to_the_same_bits) {
    const char *base = make_base(_i % 3), *text = tiny_text("text", 3000, 1), *broken = temp_path("broken");
    const char *settings = formatted(TUNE "steps=8 eval-every=3 %s", WAYS[_i / 3].settings);
    TinyResult whole = TRAIN(settings, text, temp_path("whole"), .init = base);
    assert_ended(whole, SCRAWL_OK);
    assert_ended(TRAIN(settings, text, broken, .init = base, .stop_at = -1), SCRAWL_STOPPED);
    assert_ended(RESUME(.folder = broken, .stop_at = 4), SCRAWL_STOPPED);
    TinyResult rest = RESUME(.folder = broken);
    assert_ended(rest, SCRAWL_OK);
    ck_assert(same_run(temp_path("whole"), broken));
    ck_assert_double_eq(rest.progress.initial_val_loss, whole.progress.initial_val_loss);

    Model *before = opened(base), *after = opened(broken);
    ck_assert(same_weight(before, after, "blocks.0.ffn.up") != WAYS[_i / 3].first_block_moves);
    ck_assert(same_weight(before, after, "blocks.1.ffn.up") != WAYS[_i / 3].last_block_moves);
    model_free(before);
    model_free(after);
}
END_TEST

static const struct {
    const char *settings;
    int rank;
} SEQUELS[] = {{"", 2}, {"lora=3", 3}, {"lora=0", 0}, {"lora-alpha=1", 2}, {"lora-targets=value", 2}};

START_TEST(a_run_with_adapters_starts_another_just_where_it_ended) {
    const char *base = make_base(_i), *text = tiny_text("text", 3000, 1), *adapted = temp_path("adapted");
    TinyResult first = TRAIN(TUNE "lora=2 steps=20 lr=0.02", text, adapted, .init = base);
    assert_ended(first, SCRAWL_OK);
    ck_assert_double_lt(first.progress.best_val_loss, first.progress.initial_val_loss - 0.01);
    for (size_t i = 0; i < COUNT_OF(SEQUELS); i++) {
        const char *folder = temp_path(formatted("sequel%zu", i));
        TinyResult next =
            TRAIN(formatted(TUNE "steps=2 %s", SEQUELS[i].settings), text, folder, .init = adapted);
        assert_ended(next, SCRAWL_OK);
        ck_assert_double_eq_tol(next.progress.initial_val_loss, first.progress.best_val_loss, 1e-5);
        Model *model = opened(folder);
        ck_assert_int_eq(model->settings.lora, SEQUELS[i].rank);
        model_free(model);
        TinyResult after = TRAIN(TUNE "steps=1", text, .init = folder);
        ck_assert_double_eq_tol(after.progress.initial_val_loss, next.progress.best_val_loss, 1e-5);
    }
}
END_TEST

START_TEST(dialogues_train_although_the_text_opens_with_nothing_to_predict) {
    const char *records = "";
    for (int i = 0; i < 30; i++)
        records = formatted("%s{\"prompt\": \"Which of the birds in the old tree sang song %d?\", "
                            "\"completion\": \" The crow.\"}\n",
                            records, i);
    TinyResult result = TRAIN(TUNE "steps=20 lr=0.02 save-every=5", temp_text("text.jsonl", records),
                              temp_path("run"), .init = stored("llama"));
    assert_ended(result, SCRAWL_OK);
    ck_assert_int_eq(result.progress.documents + result.progress.val_documents, 30);
    ck_assert_double_lt(result.progress.best_val_loss, result.progress.initial_val_loss);
}
END_TEST

/* The first window is all prompt. */
START_TEST(a_run_on_dialogues_scores_replies_and_shows_one) {
    const char *records = "";
    for (int i = 0; i < 30; i++)
        records = formatted("%s{\"prompt\": \"%d: which of the birds sang?\", \"completion\": \"crow\"}\n",
                            records, i);
    Outcome trained = SCRAWL("train", temp_text("text.jsonl", records), TINY_FLAGS, "--steps", "200", "--lr",
                             "0.02", "--val-limit", "16", "--documents", "--json");
    assert_status(trained, 0);
    ck_assert_double_gt(number_after(trained.out, "\"val_loss\":"), 0);
    assert_contains(trained.err, "write:\n\ncrow\n");
    assert_contains(trained.err, "--prompt TEXT");
}
END_TEST

START_TEST(a_rate_that_does_harm_is_named) {
    const char *text = tiny_text("text", 3000, 1), *base = temp_path("base");
    assert_ended(TRAIN(TINY_SETTINGS "steps=100 lr=0.02", text, base), SCRAWL_OK);
    assert_contains(TRAIN(TUNE "steps=2 warmup=0 lr=0.1", text, .init = base).notes, "made the model worse");
}
END_TEST

Suite *run_fine_tune_suite(void) {
    TCase *tests = tcase_create("fine_tune");
    tcase_add_test(tests, a_pretrained_model_gets_what_suits_it_and_what_is_given_holds);
    tcase_add_loop_test(tests, the_losses_before_and_after_are_those_that_eval_gives, 0, COUNT_OF(BASES));
    tcase_add_loop_test(tests, each_way_trains_its_own_weights_and_resumes_to_the_same_bits, 0,
                        COUNT_OF(BASES) * COUNT_OF(WAYS));
    tcase_add_loop_test(tests, a_run_with_adapters_starts_another_just_where_it_ended, 0, COUNT_OF(BASES));
    tcase_add_test(tests, dialogues_train_although_the_text_opens_with_nothing_to_predict);
    tcase_add_test(tests, a_run_on_dialogues_scores_replies_and_shows_one);
    tcase_add_test(tests, a_rate_that_does_harm_is_named);
    Suite *suite = suite_create("run_fine_tune");
    suite_add_tcase(suite, tests);
    return suite;
}
