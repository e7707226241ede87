/* Runs of models that build on n-gram counts. */
#include <jansson.h>
#include <math.h>
#include <unistd.h>

#include "base/random.h"
#include "model/model.h"
#include "run/tiny_run.h"
#include "support/program.h"

#define COUNTING TINY_SETTINGS "ngram=5 tied-head=off lr=0.01 "

static Model *load(const char *folder) {
    Model *model;
    Error error;
    assert_ok(scrawl_model_load(folder, &model, &error), error);
    return model;
}

static double loss_of(const char *folder, const char *path) {
    Model *model = load(folder);
    scrawl_score score;
    Error error;
    assert_ok(scrawl_score_files(model, &path, 1, NULL, NULL, &score, &error), error);
    model_free(model);
    return score.loss;
}

static const char *random_text(const char *name, uint64_t seed) {
    char text[6001] = "";
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)('a' + random_bits(seed, i) % 8);
    return temp_text(name, text);
}

/* Nearly every gram of six is there only once, so counts that held a window would give all of it away. */
START_TEST(random_text_scores_no_better_than_chance_in_training_or_after) {
    TinyResult result = TRAIN(COUNTING "steps=300", random_text("text", 1), temp_path("run"));
    assert_ended(result, SCRAWL_OK);
    ck_assert_double_gt(result.progress.train_loss, log(8) - 0.05);
    ck_assert_double_gt(result.progress.best_val_loss, log(8) - 0.01);
    ck_assert_double_eq_tol(loss_of(temp_path("run"), random_text("other", 2)), log(8) + 0.02, 0.02);
}
END_TEST

START_TEST(counts_beat_a_plain_model_and_the_file_alone_holds_them) {
    const char *text = tiny_text("text", 5000, 1), *val = tiny_text("val", 1000, 2);
    TinyResult plain = TRAIN(formatted(COUNTING "steps=30 val=%s ngram=0", val), text);
    TinyResult counting = TRAIN(formatted(COUNTING "steps=30 val=%s", val), text, temp_path("run"));
    assert_ended(counting, SCRAWL_OK);
    ck_assert_double_lt(counting.progress.best_val_loss, 0.6 * plain.progress.best_val_loss);
    ck_assert(unlink(text) == 0 && unlink(temp_path("run/state.safetensors")) == 0);
    ck_assert_double_eq_tol(loss_of(temp_path("run"), val), counting.progress.best_val_loss, 1e-6);
    assert_contains(SCRAWL("sample", "run", "-n", "500").out, " cheese ");
    assert_contains(SCRAWL("export", "run", "--format", "hf", "-o", "out").err, "--ngram");
}
END_TEST

START_TEST(the_counts_are_of_the_training_part_alone) {
    const char *text = tiny_text("text", 3000, 1);
    assert_ended(
        TRAIN(formatted(COUNTING "steps=5 val=%s", tiny_text("a", 500, 2)), text, temp_path("first")),
        SCRAWL_OK);
    assert_ended(TRAIN(COUNTING "steps=9 val-fraction=0", text, temp_path("second")), SCRAWL_OK);
    Model *first = load(temp_path("first")), *second = load(temp_path("second"));
    ck_assert_uint_eq(first->ngrams->size, second->ngrams->size);
    ck_assert_mem_eq(first->ngrams->grams, second->ngrams->grams, first->ngrams->size * sizeof(Gram));
    model_free(first);
    model_free(second);
}
END_TEST

START_TEST(it_resumes_to_the_same_bits) {
    const char *text = tiny_text("text", 3000, 1), *settings = COUNTING "steps=12 eval-every=4 threads=2";
    assert_ended(TRAIN(settings, text, temp_path("whole")), SCRAWL_OK);
    assert_ended(TRAIN(settings, text, temp_path("broken"), .stop_at = 5), SCRAWL_STOPPED);
    assert_ended(RESUME(.folder = temp_path("broken")), SCRAWL_OK);
    ck_assert(same_run(temp_path("whole"), temp_path("broken")));
}
END_TEST

/* Two new characters sort before all but the line break, the space and the full stop. */
START_TEST(fine_tuning_moves_the_hints_with_the_vocabulary) {
    assert_ended(TRAIN(COUNTING "steps=5", tiny_text("text", 3000, 1), temp_path("base")), SCRAWL_OK);
    const char *text = temp_text("new", formatted("AB%s", read_whole(tiny_text("more", 500, 2), NULL)));
    TinyResult result = TRAIN("steps=1 lr=0 threads=1", text, temp_path("tuned"), .init = temp_path("base"));
    assert_ended(result, SCRAWL_OK);
    assert_contains(result.notes, "counts are made anew");
    Model *base = load(temp_path("base")), *tuned = load(temp_path("tuned"));
    scrawl_shape shape;
    const float *old = scrawl_parameters_values(base->parameters, "hints", &shape) + shape.cols;
    const float *grown = scrawl_parameters_values(tuned->parameters, "hints", NULL) + shape.cols + 2;
    for (int col = 0; col < shape.cols; col++)
        ck_assert_float_eq(grown[col < 3 ? col : col + 2], old[col]);
    model_free(base);
    model_free(tuned);
}
END_TEST

START_TEST(inspect_shows_what_the_counts_said) {
    assert_ended(TRAIN(COUNTING "steps=5", tiny_text("text", 3000, 1), temp_path("run")), SCRAWL_OK);
    json_t *result = json_loads(
        SCRAWL("inspect", "run", "--prompt", "the cheese", "-o", "page.html", "--json").out, 0, NULL);
    json_t *surprises = json_object_get(result, "count_surprises");
    ck_assert(json_array_size(surprises) == 10 && json_is_null(json_array_get(surprises, 0)));
    ck_assert_double_gt(json_real_value(json_array_get(surprises, 4)), 1); /* any word may follow, ... */
    ck_assert_double_lt(json_real_value(json_array_get(surprises, 8)),
                        0.1); /* ... and one letter after "chee" */
    assert_contains(read_whole(temp_path("page.html"), NULL), "by counts alone");
    json_decref(result);
}
END_TEST

START_TEST(a_study_of_positions_switches_the_counts_off) {
    tiny_text("text", 3000, 1);
    temp_text("mine", "ngram = 3\nlayers = 1\nwidth = 8\nheads = 1\ncontext = 8\nsteps = 2\nthreads = 1");
    assert_contains(SCRAWL("compare", "text", "--preset", "./mine", "--seeds", "2", "-o", "a").out,
                    "counts are off");
    Outcome other = SCRAWL("compare", "text", "--preset", "./mine", "--seeds", "2", "--vary", "lr=0.1,0.2",
                           "-o", "b", "--json");
    assert_contains(other.out, "--ngram 3");
    assert_lacks(SCRAWL("compare", "text", "--preset", "./mine", "--seeds", "2", "-o", "a", "--json").out,
                 "--ngram 3");
}
END_TEST

Suite *run_counts_suite(void) {
    TCase *tests = tcase_create("counts");
    tcase_add_test(tests, random_text_scores_no_better_than_chance_in_training_or_after);
    tcase_add_test(tests, counts_beat_a_plain_model_and_the_file_alone_holds_them);
    tcase_add_test(tests, the_counts_are_of_the_training_part_alone);
    tcase_add_test(tests, it_resumes_to_the_same_bits);
    tcase_add_test(tests, fine_tuning_moves_the_hints_with_the_vocabulary);
    tcase_add_test(tests, inspect_shows_what_the_counts_said);
    tcase_add_test(tests, a_study_of_positions_switches_the_counts_off);
    Suite *suite = suite_create("run_counts");
    suite_add_tcase(suite, tests);
    return suite;
}
