/* What may happen to a run and its folder without costing it a step or a file. */
#include <stdio.h>
#include <unistd.h>

#include "base/sizes.h"
#include "run/tiny_run.h"
#include "support/program.h"

static size_t size_of(const char *name) {
    size_t size;
    read_whole(temp_path(name), &size);
    return size;
}

/* In blocks of 512 bytes, the first limit is too small for any file, and the second only for the state. */
START_TEST(fine_tuning_in_place_keeps_the_only_model_when_a_write_fails) {
    assert_ended(TRAIN(TINY_SETTINGS "steps=2", tiny_text("text", 3000, 1), temp_path("f")), SCRAWL_OK);
    assert_status(run_shell("rm f/state.safetensors && cp f/model.safetensors before"), 0);
    size_t blocks = _i ? size_of("before") / 512 + 2 : 2;
    Outcome failed = run_shell(
        formatted("ulimit -f %zu; scrawl train text --init f -o f --force --steps 2 --quiet", blocks));
    assert_status(failed, 1);
    assert_contains(failed.err, "cannot write f/");
    ck_assert(same_content(temp_path("before"), temp_path("f/model.safetensors")));
}
END_TEST

static const char FIRST[] = TINY_SETTINGS "steps=9 eval-every=2", SECOND[] = TINY_SETTINGS "steps=3 seed=5";

static void train_second(const char *folder) {
    assert_ended(TRAIN(SECOND, temp_path("text"), temp_path(folder)), SCRAWL_OK);
}

static void rename_and_take_the_name(void) {
    ck_assert_int_eq(rename(temp_path("runs/a"), temp_path("runs/moved")), 0);
    train_second("runs/a");
}

static void remove_folders(void) {
    assert_status(run_shell("rm -r runs"), 0);
}

static void remove_and_take_the_name(void) {
    remove_folders();
    train_second("runs/a");
}

static const struct {
    void (*meddle)(void);
    const char *note, *ends_in;
} ACCIDENTS[] = {{rename_and_take_the_name, "was moved", "runs/moved"},
                 {remove_folders, "was removed", "runs/a"},
                 {remove_and_take_the_name, "was removed", "runs/a-1"}};

/* In the middle of the run, and after its last step. */
START_TEST(a_run_outlives_its_folders_name_and_spares_whoever_took_it) {
    const char *text = tiny_text("text", 3000, 1), *ends_in = ACCIDENTS[_i / 2].ends_in;
    assert_ended(TRAIN(FIRST, text, temp_path("first")), SCRAWL_OK);
    train_second("second");
    TinyResult result = TRAIN(FIRST, text, temp_path("runs/a"), .stop_at = _i % 2 ? 9 : 4,
                              .meddle = ACCIDENTS[_i / 2].meddle);
    assert_ended(result, SCRAWL_OK);
    assert_contains(result.notes, ACCIDENTS[_i / 2].note);
    assert_contains(result.notes, formatted("%s\n", ends_in));
    ck_assert(same_run(temp_path("first"), temp_path(ends_in)));
    assert_contains(read_whole(temp_path(formatted("%s/report.html", ends_in)), NULL), ends_in);
    if (strcmp(ends_in, "runs/a") != 0)
        ck_assert(same_run(temp_path("second"), temp_path("runs/a")));
}
END_TEST

START_TEST(a_run_whose_folder_cannot_be_made_again_claims_no_save) {
    tiny_text("text", 3000, 1);
    temp_folder("work");
    Outcome lost =
        run_shell("cd work; scrawl train ../text -o run --preset quick --steps 100000 --threads 1 & "
                  "until test -f run/metrics.jsonl; do sleep 0.05; done; cd ..; "
                  "until rm -r work 2>/dev/null; do :; done; wait $!");
    assert_status(lost, 1);
    assert_contains(lost.err, "run was removed during training");
    assert_lacks(lost.err, "last save is whole");
}
END_TEST

/* Above 262,144 characters a validation scores a subset, and the whole text is scored once more at the end.
 * The callback is called twice during each of these validations, and once after it. */
static const struct {
    size_t characters;
    int step, passes, lines; /* of metrics, after the stop */
} STOPS[] = {{250000, 2, 0, 1}, {250000, 4, 1, 3}, {270000, 2, 1, 1}, {270000, 4, 0, 3}, {270000, 4, 3, 4}};

START_TEST(a_stop_during_a_long_validation_saves_and_leaves_no_trace) {
    const char *text = tiny_text("text", 3000, 1), *broken = temp_path("broken");
    const char *settings =
        formatted(TINY_SETTINGS "steps=4 eval-every=2 val=%s", tiny_text("val", STOPS[_i].characters, 2));
    TinyResult whole = TRAIN(settings, text, temp_path("whole"));
    ck_assert_int_eq(strstr(whole.notes, "fixed subset") != NULL, STOPS[_i].characters > 262144);
    TinyResult part = TRAIN(settings, text, broken, .stop_at = STOPS[_i].step, .passes = STOPS[_i].passes);
    assert_ended(part, SCRAWL_STOPPED);
    assert_contains(part.error.message, formatted("while validating step %d", STOPS[_i].step));
    ck_assert_str_eq(run_shell("grep -c step broken/metrics.jsonl").out, formatted("%d\n", STOPS[_i].lines));
    scrawl_model_free(load_model(broken));
    ck_assert_int_eq(RESUME(.folder = broken, .stop_at = -1).progress.step, STOPS[_i].step);

    TinyResult rest = RESUME(.folder = broken);
    assert_ended(rest, SCRAWL_OK);
    ck_assert(same_run(temp_path("whole"), broken));
    rest.progress.seconds = whole.progress.seconds;
    rest.progress.tokens_per_second = whole.progress.tokens_per_second;
    ck_assert_mem_eq(&rest.progress, &whole.progress, sizeof whole.progress);
}
END_TEST

START_TEST(a_resume_rebuilds_the_cut_model_of_a_finished_run) {
    assert_ended(TRAIN(FIRST, tiny_text("text", 3000, 1), temp_path("run")), SCRAWL_OK);
    assert_status(run_shell("cp -r run whole"), 0);
    ck_assert_int_eq(
        truncate(temp_path("run/model.safetensors"), (off_t)size_of("run/model.safetensors") - 1), 0);
    TinyResult repaired = RESUME(.folder = temp_path("run"));
    assert_ended(repaired, SCRAWL_OK);
    assert_contains(repaired.notes, "rebuilt from the state");
    ck_assert(same_run(temp_path("whole"), temp_path("run")));
    assert_lacks(RESUME(.folder = temp_path("run")).notes, "rebuilt");
}
END_TEST

/* A point takes about 100 bytes, so 300 more would show. */
START_TEST(a_state_does_not_grow_with_the_history) {
    const char *settings = TINY_SETTINGS "steps=640 eval-every=1", *text = tiny_text("text", 1000, 1),
               *run = temp_path("run");
    assert_ended(TRAIN(settings, text, temp_path("whole")), SCRAWL_OK);
    assert_ended(TRAIN(settings, text, run, .stop_at = 300), SCRAWL_STOPPED);
    size_t earlier = size_of("run/state.safetensors");
    assert_ended(RESUME(.folder = run, .stop_at = 600), SCRAWL_STOPPED);
    ck_assert_uint_lt(size_of("run/state.safetensors"), earlier + 3000);
    assert_status(
        run_shell("tail -n 1 whole/metrics.jsonl >> run/metrics.jsonl; printf '{\"st' >> run/metrics.jsonl"),
        0);
    assert_ended(RESUME(.folder = run), SCRAWL_OK);
    assert_ended(RESUME(.folder = run), SCRAWL_OK);
    ck_assert(same_run(temp_path("whole"), run));
}
END_TEST

Suite *run_losing_work_suite(void) {
    TCase *tests = tcase_create("losing_work");
    tcase_add_loop_test(tests, fine_tuning_in_place_keeps_the_only_model_when_a_write_fails, 0, 2);
    tcase_add_loop_test(tests, a_run_outlives_its_folders_name_and_spares_whoever_took_it, 0,
                        2 * COUNT_OF(ACCIDENTS));
    tcase_add_test(tests, a_run_whose_folder_cannot_be_made_again_claims_no_save);
    tcase_add_loop_test(tests, a_stop_during_a_long_validation_saves_and_leaves_no_trace, 0, COUNT_OF(STOPS));
    tcase_add_test(tests, a_resume_rebuilds_the_cut_model_of_a_finished_run);
    tcase_add_test(tests, a_state_does_not_grow_with_the_history);
    Suite *suite = suite_create("run_losing_work");
    suite_add_tcase(suite, tests);
    return suite;
}
