#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "run/tiny_run.h"
#include "support/program.h"

#define TRAIN_TINY(...) SCRAWL("train", TINY_FLAGS, __VA_ARGS__)

/* Starts a run that is too long to end, and waits until it has taken a step. */
static Process start_endless(void) {
    Process process =
        SCRAWL_START((Launch){0}, "train", tiny_text("text", 3000, 1), TINY_FLAGS, "-o", "my run", "--steps",
                     "100000000", "--eval-every", "2000", "--save-every", "1");
    while (!path_exists(temp_path("my run/model.safetensors")))
        usleep(1000);
    return process;
}

static double number_in(const char *json, const char *key) {
    json_t *object = json_loads(json, 0, NULL);
    ck_assert_msg(json_is_number(json_object_get(object, key)), "no number %s in %s", key, json);
    double number = json_number_value(json_object_get(object, key));
    json_decref(object);
    return number;
}

START_TEST(json_is_one_object_and_quiet_is_silent) {
    Outcome trained = TRAIN_TINY(tiny_text("text", 3000, 1), "--steps", "10", "--json", "--quiet");
    assert_status(trained, 0);
    ck_assert_str_eq(trained.err, "");
    ck_assert_double_eq(number_in(trained.out, "steps"), 10);
    ck_assert_double_eq(number_in(trained.out, "tokens"), 640);
    ck_assert_double_eq(number_in(trained.out, "vocab_size"), 20);
    /* Tokens, positions, twelve squares in the block, and three norms. */
    ck_assert_double_eq(number_in(trained.out, "parameters"), 20 * 16 + 16 * 16 + 12 * 16 * 16 + 3 * 16);
    const char *positive[] = {"train_loss", "val_loss", "best_val_loss", "seconds", "tokens_per_second"};
    for (size_t i = 0; i < COUNT_OF(positive); i++)
        ck_assert_double_gt(number_in(trained.out, positive[i]), 0);
}
END_TEST

START_TEST(a_pipe_gets_plain_lines_and_folders_are_numbered) {
    const char *text = tiny_text("books/fox tales.txt", 3000, 1);
    temp_folder("runs/fox tales-1");
    Outcome trained = TRAIN_TINY(text, "--steps", "10");
    assert_status(trained, 0);
    assert_contains(trained.err, "\nstep 10/10  loss ");
    assert_contains(trained.err, "\nstep 5 writes: ");
    assert_contains(trained.err,
                    "To train it for longer: scrawl train 'runs/fox tales-2' --resume --time 1m\n");
    assert_contains(trained.err, "scrawl sample 'runs/fox tales-2'");
    ck_assert(!strpbrk(trained.err, "\r\033"));
    assert_contains(trained.out, "validation loss");
    ck_assert_str_eq(run_shell("ls -A 'runs/fox tales-2'").out,
                     "metrics.jsonl\nmodel.safetensors\nreport.html\nstate.safetensors\n");
}
END_TEST

START_TEST(no_more_time_is_advised_for_a_text_that_is_spent) {
    Outcome trained = TRAIN_TINY(tiny_text("text", 300, 1), "--steps", "50", "--val-fraction", "0");
    assert_contains(trained.err, "more text will help");
    assert_lacks(trained.err, "for longer");
}
END_TEST

static int terminal;

static void use_terminal(void) {
    int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
    dup2(screen, STDERR_FILENO);
    ioctl(screen, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 70});
}

START_TEST(a_terminal_gets_a_bar_that_fits_and_a_sample) {
    terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    int held =
        open(ptsname(terminal), O_WRONLY | O_NOCTTY); /* else a read may end before the program starts */
    Launch launch = {.prepare = use_terminal, .environment = WORDS("TERM=xterm", "LC_ALL=C")};
    Process process = SCRAWL_START(launch, "train", tiny_text("text", 3000, 1), TINY_FLAGS, "--steps", "20");
    close(held);
    Buffer screen = {0};
    char piece[1000];
    for (ssize_t size; (size = read(terminal, piece, sizeof piece)) > 0;)
        buffer_append(&screen, piece, (size_t)size);
    assert_status(process_finish(process), 0);
    assert_contains(buffer_text(&screen), ". step 1/20  loss ");
    const char *bar = strstr(screen.data, "\n\r") + 2, *closing = strstr(screen.data, "To write with it");
    ck_assert_uint_lt(strcspn(bar, "\033"), 70);
    const char *sample = strstr(screen.data, "The weights of step 20 write:");
    ck_assert(sample > strrchr(screen.data, '\033'));
    ck_assert_int_gt(closing - sample, 150);
    buffer_free(&screen);
}
END_TEST

static const int SIGNALS[] = {SIGINT, SIGTERM};

START_TEST(a_signal_saves_and_prints_the_command_to_go_on) {
    Process process = start_endless();
    kill(process.id, SIGNALS[_i]);
    kill(process.id, SIGNALS[_i]); /* as timeout(1) does */
    Outcome stopped = process_finish(process);
    assert_status(stopped, 128 + SIGNALS[_i]);
    assert_contains(stopped.err, "scrawl train 'my run' --resume\n");
    long step = strtol(strstr(stopped.err, "stopped at step ") + 16, NULL, 10);
    Outcome resumed = run_shell("scrawl train -o 'my run' --resume --time 0.001");
    assert_status(resumed, 0);
    assert_contains(resumed.err, formatted("Resuming my run at step %ld of", step));
    assert_contains(resumed.err, "time limit");
}
END_TEST

START_TEST(two_trainings_cannot_share_a_folder_but_a_dead_one_holds_no_lock) {
    Process first = start_endless();
    Outcome resumed = SCRAWL("train", "-o", "my run", "--resume");
    Outcome forced = TRAIN_TINY("text", "-o", "my run", "--force", "--steps", "1");
    kill(first.id, SIGKILL);
    assert_status(process_finish(first), -SIGKILL);
    assert_status(resumed, 1);
    assert_status(forced, 1);
    assert_contains(resumed.err, "in use by another training");
    assert_contains(forced.err, "in use by another training");
    assert_status(SCRAWL("train", "-o", "my run", "--resume", "--time", "0.001"), 0);
}
END_TEST

START_TEST(force_replaces_only_our_files) {
    tiny_text("text", 3000, 1);
    assert_status(TRAIN_TINY("text", "-o", "run", "--steps", "5"), 0);
    const char *notes = temp_text("run/notes.txt", "mine"),
               *metrics = read_whole(temp_path("run/metrics.jsonl"), NULL);
    Outcome refused = TRAIN_TINY("text", "-o", "run", "--steps", "2");
    assert_status(refused, 1);
    assert_contains(refused.err, "already holds a run");
    assert_status(TRAIN_TINY("missing", "-o", "run", "--force"), 1);
    assert_status(TRAIN_TINY("text", "-o", "run", "--force", "--heads", "3"), 2);
    ck_assert_str_eq(read_whole(temp_path("run/metrics.jsonl"), NULL), metrics);

    temp_text("run/state.safetensors", "damaged");
    assert_status(TRAIN_TINY("text", "-o", "run", "--steps", "2", "--force"), 0);
    assert_status(TRAIN_TINY("text", "-o", "fresh", "--steps", "2"), 0);
    ck_assert(same_run(temp_path("run"), temp_path("fresh")));
    ck_assert_str_eq(read_whole(notes, NULL), "mine");

    const char *foreign[] = {"a/model.safetensors", "b/report.html"};
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        const char *path = temp_text(foreign[i], "someone else's");
        refused = TRAIN_TINY("text", "-o", formatted("%.1s", foreign[i]), "--force");
        assert_status(refused, 1);
        assert_contains(refused.err, foreign[i]);
        ck_assert_str_eq(read_whole(path, NULL), "someone else's");
    }
}
END_TEST

static const struct {
    const char *arguments, *message;
    int status;
} BAD_INPUTS[] = {
    {"", "no text", 2},
    {"missing", "missing", 1},
    {"empty", "empty", 1},
    {"short", "short", 1},
    {"latin", "UTF-8", 1},
    {"text --context 5000", "--context", 1},
    {"text --width 30 --heads 4", "heads", 2},
    {"text --lr -1", "lr", 2},
    {"text --width 65536 --layers 1024", "GB", 1},
    {"text --batch 1000000 --accumulate 1000000", "batch", 2},
    {"text --preset quick -o text/run", "text/run", 1},
    {"text -o ''", "--output", 2},
    {"text --init nothing", "nothing", 1},
    {"text --lora 4", "--init", 2},
    {"text --weights last", "--init", 2},
    {"--resume", "add -o", 2},
    {"text --resume", "add -o", 2},
    {"run --resume", "run holds no run", 1},
    {"-o run --resume", "without --resume", 1},
    {"text -o run --resume --force", "choose one", 2},
};

START_TEST(bad_input_is_refused_before_anything_is_written) {
    tiny_text("text", 3000, 1);
    temp_text("empty", "");
    temp_text("short", "a");
    temp_text("latin", "Gr\xfc\xdf Gott, und guten Abend, und gute Nacht.\n");
    Outcome refused = run_shell(formatted("scrawl train %s", BAD_INPUTS[_i].arguments));
    assert_status(refused, BAD_INPUTS[_i].status);
    assert_contains(refused.err, BAD_INPUTS[_i].message);
    ck_assert(!path_exists(temp_path("runs")) && !path_exists(temp_path("run")));
}
END_TEST

static void limit_file_size(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000, 30000});
}

START_TEST(a_full_disk_leaves_the_last_save) {
    const char *text = tiny_text("text", 3000, 1);
    assert_ended(TRAIN(TINY_SETTINGS "steps=6", text, temp_path("whole")), SCRAWL_OK);
    assert_ended(TRAIN(TINY_SETTINGS "steps=6", text, temp_path("run"), .stop_at = 3), SCRAWL_STOPPED);
    Outcome failed = SCRAWL_WITH((Launch){.prepare = limit_file_size}, "train", "-o", "run", "--resume");
    assert_status(failed, 1);
    assert_contains(failed.err, "cannot write run/state.safetensors");
    assert_status(SCRAWL("train", "-o", "run", "--resume"), 0);
    ck_assert(same_run(temp_path("whole"), temp_path("run")));
}
END_TEST

START_TEST(divergence_fails_and_says_what_to_change) {
    Outcome failed = TRAIN_TINY(tiny_text("text", 3000, 1), "--lr", "1e30");
    assert_status(failed, 1);
    assert_contains(failed.err, "lower --lr");
    assert_lacks(failed.err, "--resume");
}
END_TEST

START_TEST(the_printed_command_reproduces_a_timed_run) {
    tiny_text("-it's $a text", 3000, 1);
    Outcome timed = TRAIN_TINY("-o", "timed", "--time", "0.05", "--", "-it's $a text");
    assert_status(timed, 0);
    assert_contains(timed.err, "To reproduce it: ");
    const char *command = strstr(timed.err, "To reproduce it: ") + 17;
    assert_lacks(command, "--time");
    assert_status(run_shell(formatted("%.*s -o again", (int)strcspn(command, "\n"), command)), 0);
    ck_assert(same_run(temp_path("timed"), temp_path("again")));
}
END_TEST

START_TEST(auto_steps_leave_the_choice_to_the_time) {
    tiny_text("text", 3000, 1);
    temp_text("mine", "steps = auto");
    assert_contains(TRAIN_TINY("text", "--time", "0.05", "--steps", "auto").err, "To reproduce it: ");
    assert_contains(TRAIN_TINY("text", "--time", "0.05", "--preset", "./mine").err, "To reproduce it: ");
    assert_lacks(TRAIN_TINY("text", "--time", "60", "--steps", "2").err, "To reproduce it: ");
}
END_TEST

START_TEST(a_run_resumes_under_a_preset_that_has_come_to_grow_its_context) {
    tiny_text("text", 3000, 1);
    const char *train = "scrawl train text -o run --preset ./mine --layers 1 --batch 1 --threads 1";
    temp_text("mine", "width = 16");
    assert_status(run_shell(formatted("%s --steps 2", train)), 0);
    temp_text("mine", "width = 16\ngrow-context = 0.5");
    assert_status(run_shell(formatted("%s --resume --steps 3", train)), 0);
    assert_contains(SCRAWL("info", "run", "--json").out, "\"grow-context\": 0,");
    assert_status(run_shell(formatted("%s --resume --steps 4 --grow-context 0.5", train)), 2);
}
END_TEST

START_TEST(a_resume_takes_the_first_command_again_but_no_other_preset) {
    tiny_text("text", 3000, 1);
    const char *first =
        "cat text | scrawl train - -o run --preset quick --layers 1 --batch 1 --steps 2 --threads 1";
    assert_status(run_shell(first), 0);
    assert_status(run_shell(formatted("%s --resume --steps 3", first)), 0);
    Outcome again = run_shell("cat text | scrawl train -o run --resume --preset quick");
    assert_status(again, 0);
    assert_contains(again.err, "finished already");
    assert_status(run_shell("cat text | scrawl train -o run --resume --preset classic"), 2);
    Outcome unpiped = SCRAWL("train", "-o", "run", "--resume");
    assert_status(unpiped, 1);
    assert_contains(unpiped.err, "name it beside --resume");
}
END_TEST

START_TEST(a_run_may_be_named_in_place_of_the_text_to_resume_it) {
    assert_status(TRAIN_TINY(tiny_text("text", 3000, 1), "-o", "run", "--steps", "2"), 0);
    assert_contains(SCRAWL("train", "run").err, "add --resume");
    Outcome idle = SCRAWL("train", "run", "--resume");
    assert_status(idle, 0);
    assert_contains(idle.err, "nothing was trained");
    assert_contains(idle.err, "a total of more than --steps 2\n");
    ck_assert_double_eq(number_in(SCRAWL("train", "run", "--resume", "--steps", "3", "--json").out, "steps"),
                        3);
    ck_assert_double_eq(
        number_in(run_shell("mv text moved; scrawl train run moved --resume --steps 4 --json").out, "steps"),
        4);
    ck_assert_double_gt(number_in(SCRAWL("train", "run", "--resume", "--time", "0.2", "--json").out, "steps"),
                        4);
}
END_TEST

Suite *cli_train_suite(void) {
    TCase *tests = tcase_create("train");
    tcase_add_test(tests, json_is_one_object_and_quiet_is_silent);
    tcase_add_test(tests, a_pipe_gets_plain_lines_and_folders_are_numbered);
    tcase_add_test(tests, no_more_time_is_advised_for_a_text_that_is_spent);
    tcase_add_test(tests, a_terminal_gets_a_bar_that_fits_and_a_sample);
    tcase_add_loop_test(tests, a_signal_saves_and_prints_the_command_to_go_on, 0, COUNT_OF(SIGNALS));
    tcase_add_test(tests, two_trainings_cannot_share_a_folder_but_a_dead_one_holds_no_lock);
    tcase_add_test(tests, force_replaces_only_our_files);
    tcase_add_loop_test(tests, bad_input_is_refused_before_anything_is_written, 0, COUNT_OF(BAD_INPUTS));
    tcase_add_test(tests, a_full_disk_leaves_the_last_save);
    tcase_add_test(tests, divergence_fails_and_says_what_to_change);
    tcase_add_test(tests, the_printed_command_reproduces_a_timed_run);
    tcase_add_test(tests, auto_steps_leave_the_choice_to_the_time);
    tcase_add_test(tests, a_run_resumes_under_a_preset_that_has_come_to_grow_its_context);
    tcase_add_test(tests, a_resume_takes_the_first_command_again_but_no_other_preset);
    tcase_add_test(tests, a_run_may_be_named_in_place_of_the_text_to_resume_it);
    Suite *suite = suite_create("cli_train");
    suite_add_tcase(suite, tests);
    return suite;
}
