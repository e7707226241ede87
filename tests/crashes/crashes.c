/* `make test-crashes`: whatever fails and whenever the process dies, the last save is whole, and the run
 * ends with the bits of an unbroken one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/sizes.h"
#include "crashes/faults.h"
#include "model/decoder.h"
#include "run/tiny_run.h"
#include "support/models.h"
#include "support/program.h"

enum { KILLS = 100 }; /* of each of two runs */

static const char *pretrained(void) {
    return project_path("tests/interop/stored/llama");
}

static const char *const FILES[] = {"model.safetensors", "metrics.jsonl", "report.html", "state.safetensors",
                                    ".scrawl-lock"};

static void clear_folder(const char *folder) {
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        ck_assert_int_eq(file_remove(place_of(formatted("%s/%s", folder, FILES[i])), NULL), SCRAWL_OK);
    ck_assert_msg(rmdir(folder) == 0 || !path_exists(folder), "a stray file is left in %s", folder);
}

static void copy_folder(const char *from, const char *to) {
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        size_t size;
        if (path_exists(formatted("%s/%s", from, FILES[i]))) {
            const char *bytes = read_whole(formatted("%s/%s", from, FILES[i]), &size);
            temp_bytes(formatted("%s/%s", to, FILES[i]), bytes, size);
        }
    }
}

static void assert_model_loads(const char *folder) {
    scrawl_model *model = NULL;
    scrawl_error error;
    if (path_exists(formatted("%s/model.safetensors", folder)))
        assert_ok(scrawl_model_load(folder, &model, &error), error);
    scrawl_model_free(model);
}

/* A new model, and adapters on a pretrained one. */
START_TEST(sigkills_at_random_moments) {
#define COMMON "train", "text", "--steps", "40", "--eval-every", "6", "--save-every", "9", "--lr", "0.1"
#define START(folder)                                                                                        \
    (_i ? SCRAWL_START((Launch){0}, COMMON, "--init", pretrained(), "--context", "16", "--threads", "1",     \
                       "-o", folder)                                                                         \
        : SCRAWL_START((Launch){0}, COMMON, TINY_FLAGS, "-o", folder))
    tiny_text("text", 300, 1);
    double start = clock_seconds();
    assert_status(process_finish(START("whole")), 0);
    double span = clock_seconds() - start;
    int kills = 0, before_any_state = 0;
    for (uint64_t draw = 0; kills < KILLS; draw++) {
        clear_folder(temp_path("run"));
        Process process = START("run");
        while (!path_exists(temp_path("run"))) /* a kill before that would test nothing */
            usleep(200);
        usleep((useconds_t)(1e6 * span * random_uniform(1, draw)));
        kill(process.id, SIGKILL);
        bool killed = process_finish(process).status == -SIGKILL;
        span *= killed ? 1.02 : 0.8; /* so that the moments cover the run, however busy the machine is */
        if (!killed)
            continue;
        kills++;
        assert_model_loads(temp_path("run"));
        Outcome resumed = SCRAWL("train", "-o", "run", "--resume");
        if (!path_exists(temp_path("run/state.safetensors"))) {
            assert_contains(resumed.err, "without --resume");
            before_any_state++;
            resumed = process_finish(START("run"));
        }
        assert_status(resumed, 0);
        ck_assert_msg(same_run(temp_path("whole"), temp_path("run")), "kill %d changed the result", kills);
        ck_assert(path_exists(temp_path("run/report.html")));
    }
    printf("%d kills: %d resumed; %d came before the first step, and were started again\n", kills,
           kills - before_any_state, before_any_state);
    ck_assert_int_lt(before_any_state, KILLS / 2);
}
END_TEST

#define SETTINGS TINY_SETTINGS "width=8 eval-every=2 save-every=2 "

/* The folder starts as a copy of "before", which is a finished run of two steps, or absent. */
static const struct {
    const char *name;
    bool starts_with_a_run;
    TinyRun run;
} SCENES[] = {
    {"an extension", true, {"steps=3", NULL, "run", .mode = SCRAWL_FOLDER_RESUME}},
    {"a new run", false, {SETTINGS "steps=3", "text", "run", .mode = SCRAWL_FOLDER_NEW}},
    {"a forced fine-tuning",
     true,
     {SETTINGS "steps=1 seed=2", "other", "run", SCRAWL_FOLDER_FORCE, .init = "before"}},
    {"adapters",
     true,
     {"context=16 threads=1 lora=1 lora-targets=value steps=3 save-every=2", "text", "run",
      SCRAWL_FOLDER_FORCE, .init = "pretrained"}},
};

static const char *const FAULT_NAMES[] = {"", "failed allocations", "failed writes", "full disks",
                                          "kills at a write"};

/* Whether the fault struck. A run that it did not stop has to be right all the same. */
static bool run_with_fault(TinyRun run, Fault fault, long skipped) {
    if (fault == FAULT_KILL) {
        pid_t child = fork();
        if (child == 0) {
            fault_arm(fault, skipped);
            _exit(tiny_train(run).status);
        }
        int status;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
        return status != 0;
    }
    fault_arm(fault, skipped);
    TinyResult result = tiny_train(run);
    bool struck = fault_disarm();
    const char *cause = fault == FAULT_ALLOCATION ? "memory"
                        : fault == FAULT_WRITE    ? "check the disk"
                                                  : "free some space";
    if (result.status == SCRAWL_OK)
        ck_assert_msg(same_run("whole", "run"), "fault %ld went unnoticed, and changed the result", skipped);
    else if (result.status != SCRAWL_STOPPED)
        ck_assert_msg(struck && strstr(result.error.message, cause) &&
                          result.status == (fault == FAULT_ALLOCATION ? SCRAWL_NO_MEMORY : SCRAWL_IO_FAILED),
                      "fault %ld gave status %d: %s", skipped, result.status, result.error.message);
    if (result.status != SCRAWL_OK && path_exists("run/metrics.jsonl")) {
        size_t size;
        const char *lines = read_whole("run/metrics.jsonl", &size);
        ck_assert_msg(size == 0 || lines[size - 1] == '\n', "fault %ld left half a line", skipped);
    }
    return struck;
}

/* Stands for all that is in the folder but the times. */
static uint32_t fingerprint(void) {
    uLong sum = 0;
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        size_t size = 0;
        const char *path = formatted("run/%s", FILES[i]);
        const char *bytes = path_exists(path) ? read_whole(path, &size) : "";
        size_t first = 0;
        if (size && strcmp(FILES[i], "state.safetensors") == 0)
            first = (size_t)(strstr(bytes + 8, "\"run.finished\"") - bytes); /* it follows the time */
        if (size && strcmp(FILES[i], "report.html") == 0)
            first = size;
        sum = crc32_z(sum + path_exists(path), (const Bytef *)bytes + first, size - first);
    }
    return (uint32_t)sum;
}

/* What a user would do: resume; and if that shows that the command never got under way, give it again. */
static void recover(TinyRun run, long skipped) {
    assert_model_loads("run");
    bool has_state = path_exists("run/state.safetensors");
    if (has_state)
        assert_ended(RESUME(.folder = "run"), SCRAWL_OK);
    if (!has_state || same_run("before", "run"))
        assert_ended(tiny_train(run), SCRAWL_OK);
    ck_assert_msg(same_run("whole", "run") && path_exists("run/report.html"), "fault %ld changed the result",
                  skipped);
}

static void set_scene(int scene) {
    clear_folder("run");
    if (SCENES[scene].starts_with_a_run)
        copy_folder("before", "run");
}

START_TEST(a_fault_at_each_call) {
    int scene = _i % (int)COUNT_OF(SCENES);
    Fault fault = FAULT_ALLOCATION + _i / (int)COUNT_OF(SCENES);
    /* Each save makes the same thousands of allocations, so a periodic one is left out, and the other scenes
     * stop where they become like the first. */
    TinyRun run = SCENES[scene].run;
    if (fault == FAULT_ALLOCATION && !SCENES[scene].starts_with_a_run)
        run.settings = SETTINGS "steps=2 seed=2";
    /* The importer's allocations have a test of their own, so here the adapters are on our model. */
    if (fault == FAULT_ALLOCATION && run.init)
        run.init = "before";
    TinyRun faulty = run;
    faulty.stop_at = fault == FAULT_ALLOCATION && SCENES[scene].starts_with_a_run ? -1 : 0;
    ck_assert_int_eq(chdir(temp_path("")), 0);
    ck_assert_int_eq(symlink(pretrained(), "pretrained"), 0);
    tiny_text("text", 400, 1);
    temp_text("other", formatted("%s Z\xc3\xa9l\xc3\xa9", read_whole("text", NULL)));
    assert_ended(TRAIN(SETTINGS "steps=2", "text", "before"), SCRAWL_OK);
    set_scene(scene);
    assert_ended(tiny_train(run), SCRAWL_OK);
    copy_folder("run", "whole");

    long skipped = 0;
    for (uint32_t recovered = 1;; skipped++) {
        set_scene(scene);
        if (!run_with_fault(faulty, fault, skipped))
            break;
        /* Hundreds of allocations in a row leave the same files, which need recovering only once. */
        uint32_t left = fingerprint();
        if (fault != FAULT_ALLOCATION || left != recovered)
            recover(run, skipped);
        recovered = left;
    }
    printf("%s: %ld %s\n", SCENES[scene].name, skipped, FAULT_NAMES[fault]);
    ck_assert_int_gt(skipped, 10);
}
END_TEST

/* Shards, a chat template, and our own export of characters. Each is also exported again. */
START_TEST(a_failed_allocation_is_never_taken_for_a_damaged_folder) {
    const char *folders[] = {pretrained(), project_path("tests/interop/stored/qwen2"), temp_path("export")};
    const char *out = temp_path("out");
    Model *model = small_model("", "");
    Error error;
    assert_ok(scrawl_export(model, "hf", folders[2], NULL, &error), error);
    model_free(model);
    scrawl_export_options options = {sizeof options, .force = true};
    long skipped = 0;
    for (bool struck = true; struck; skipped++) {
        fault_arm(FAULT_ALLOCATION, skipped);
        Status status = scrawl_model_load(folders[_i], &model, &error);
        if (status == SCRAWL_OK)
            status = scrawl_export(model, "gguf", out, &options, &error);
        struck = fault_disarm();
        ck_assert_msg(status == SCRAWL_OK || (struck && status == SCRAWL_NO_MEMORY), "fault %ld: %s", skipped,
                      error.message);
        model_free(model);
    }
    printf("%s: %ld failed allocations\n", strrchr(folders[_i], '/') + 1, skipped);
    ck_assert_int_gt(skipped, 10);
}
END_TEST

/* What a power cut needs: a file's bytes are synced before it is renamed, and its folder afterwards. */
START_TEST(every_file_is_written_synced_renamed_and_synced) {
    const char *text = tiny_text("text", 400, 1), *folder = temp_folder("run");
    fault_arm(FAULT_WRITE, 1000000);
    TinyResult result = TRAIN(SETTINGS "steps=3", text, folder);
    fault_disarm();
    assert_ended(result, SCRAWL_OK);
    int files = 0;
    for (const char *calls = fault_trace(); *calls; calls += 3, files++) {
        calls += strspn(calls, "w");
        ck_assert_msg(strncmp(calls, "srs", 3) == 0, "the calls were %s", fault_trace());
    }
    ck_assert_int_eq(files, 1 + 3 + 4); /* at the start, at step 2, and at the end */
}
END_TEST

/* So memory cannot run out between two saves, or in the middle of a sample. */
START_TEST(training_steps_and_decoding_allocate_nothing) {
    Model *model = small_model(model_variants[_i], _i % 2 ? "dropout=0.1 optimizer=muon" : "accumulate=2");
    Machine machine = machine_with(_i % 3 + 1);
    Stepper *stepper = stepper_of(model, &machine);
    Decoder *decoder = NULL;
    ck_assert_int_eq(decoder_create(model, &machine, 1, &decoder, NULL), SCRAWL_OK);
    const int32_t ids[20] = {1, 2, 3};
    fault_arm(FAULT_ALLOCATION, 0);
    decoder_feed(decoder, ids, 3);
    decoder_feed(decoder, ids, 20);
    for (int step = 0; step < 2; step++) {
        stepper_gradient(stepper, ids, ids, step);
        stepper_update(stepper, step, 1);
    }
    ck_assert(!fault_disarm());
    decoder_free(decoder);
    stepper_free(stepper);
    model_free(model);
}
END_TEST

int main(void) {
    if (!temp_root_create())
        return EXIT_FAILURE;
    setvbuf(stdout, NULL, _IOLBF, 0);
    Suite *suite = suite_create("crashes");
    TCase *kills = tcase_create("kills"), *allocations = tcase_create("allocations"),
          *writes = tcase_create("writes");
    tcase_add_loop_test(kills, sigkills_at_random_moments, 0, 2);
    tcase_add_loop_test(writes, a_fault_at_each_call, COUNT_OF(SCENES), COUNT_OF(SCENES) * FAULT_KILL);
    tcase_add_test(writes, every_file_is_written_synced_renamed_and_synced);
    tcase_add_loop_test(allocations, a_fault_at_each_call, 0, COUNT_OF(SCENES));
    TCase *imports = tcase_create("imports"), *steps = tcase_create("steps");
    tcase_add_loop_test(imports, a_failed_allocation_is_never_taken_for_a_damaged_folder, 0, 3);
    tcase_set_timeout(imports, 300);
    suite_add_tcase(suite, imports);
    tcase_add_loop_test(steps, training_steps_and_decoding_allocate_nothing, 0, model_variant_count);
    tcase_set_timeout(steps, 300);
    suite_add_tcase(suite, steps);
    tcase_set_timeout(kills, 3600);
    tcase_set_timeout(allocations, 3600);
    tcase_set_timeout(writes, 3600);
    suite_add_tcase(suite, writes);
    suite_add_tcase(suite, allocations);
    suite_add_tcase(suite, kills);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    temp_root_remove();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
