/* scrawl train: the public training API, with a progress bar and signals. */
#include <math.h>
#include <string.h>

#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"

typedef struct {
    const Invocation *invocation;
    scrawl_run *run;
    bool terminal; /* standard error is one */
    bool begun;    /* the folder holds a save of this run */
    int64_t first_step;
    double first_seconds;
} Training;

static double trained_with(const scrawl_run *run, const char *name) {
    return scrawl_settings_number(scrawl_model_settings(scrawl_run_model(run)), name);
}

static void announce(const Training *training, const scrawl_progress *progress) {
    char precision[16] = "";
    (void)scrawl_settings_get(scrawl_model_settings(scrawl_run_model(training->run)), "precision", precision,
                              sizeof precision, NULL);
    bool narrow = strcmp(precision, "fp32") != 0;
    int threads = (int)trained_with(training->run, "threads");
    const char *folder = scrawl_run_folder(training->run);
    char ranks[40] = "";
    if (scrawl_team_size(training->invocation->team) > 1)
        snprintf(ranks, sizeof ranks, " on each of %d ranks", scrawl_team_size(training->invocation->team));
    if (progress->step > 0)
        print_safely(stderr, "Resuming %s at step %lld of %lld\n", folder, (long long)progress->step,
                     (long long)progress->steps);
    else
        print_safely(
            stderr, "Training %s: %lld parameters, %lld distinct characters, %lld steps, %d thread%s%s%s%s\n",
            folder, (long long)progress->parameters, (long long)progress->vocabulary_size,
            (long long)progress->steps, threads, threads == 1 ? "" : "s", ranks, narrow ? ", in " : "",
            narrow ? precision : "");
}

/* Beside a number of steps, a time is a limit. Otherwise it picks the steps. */
static bool steps_are_fixed(const scrawl_settings *asked) {
    return scrawl_settings_given(asked, "steps") && !isnan(scrawl_settings_number(asked, "steps"));
}

/* Under a time limit, the run ends with whichever comes first. */
static double share_done(const Training *training, const scrawl_progress *progress) {
    const scrawl_settings *asked = training->invocation->settings;
    double time = scrawl_settings_number(asked, "time");
    double share = (double)progress->step / (double)progress->steps;
    if (time > 0 && steps_are_fixed(asked))
        share = fmax(share, (progress->seconds - training->first_seconds) / time);
    return fmin(share, 1);
}

static int on_progress(void *context, const scrawl_progress *progress) {
    Training *training = context;
    if (!training->begun) {
        signals_defer();
        training->begun = true;
        training->first_step = progress->step;
        training->first_seconds = progress->seconds;
        if (!training->invocation->quiet)
            announce(training, progress);
    }
    if (progress->step > training->first_step) {
        char validation[40] = "";
        if (isfinite(progress->val_loss))
            snprintf(validation, sizeof validation, "  val %.3f", progress->val_loss);
        progress_update(share_done(training, progress), "step %lld/%lld  loss %.3f%s  %.1fk chars/s",
                        (long long)progress->step, (long long)progress->steps, progress->train_loss,
                        validation, progress->tokens_per_second / 1000);
    }
    return signals_received();
}

static Status set_up(Training *training, Error *error) {
    const Invocation *invocation = training->invocation;
    bool resume = flag_value(invocation, "resume"), force = flag_value(invocation, "force");
    if (resume && force)
        return FAIL(error, SCRAWL_BAD_USAGE, "--resume continues a run and --force replaces it; choose one");
    TRY(scrawl_run_new(invocation->settings, scrawl_team_rank(invocation->team) == 0 ? &printed_notes : NULL,
                       &training->run, error));
    TRY(scrawl_run_set_team(training->run, invocation->team, error));
    for (int i = 0; i < invocation->operand_count; i++)
        TRY(scrawl_run_add_text(training->run, invocation->operands[i], error));
    if (flag_value(invocation, "init"))
        TRY(scrawl_run_set_init(training->run, flag_value(invocation, "init"), error));
    return scrawl_run_set_folder(training->run, flag_value(invocation, "output"),
                                 resume  ? SCRAWL_FOLDER_RESUME
                                 : force ? SCRAWL_FOLDER_FORCE
                                         : SCRAWL_FOLDER_NEW,
                                 error);
}

/* A loss of a subset is no result. */
static double whole_loss(const scrawl_progress *progress, double loss) {
    return progress->val_is_subset ? NAN : loss;
}

static Status print_result_json(const scrawl_run *run, Error *error) {
    const scrawl_progress *p = scrawl_run_progress(run);
    const char *folder = scrawl_run_folder(run), *command = scrawl_run_command(run);
    return print_json(json_pack("{sI sI sI sI so so so sI sf sf sb so so}",                    //
                                "steps", (json_int_t)p->step,                                  //
                                "tokens", (json_int_t)p->tokens,                               //
                                "parameters", (json_int_t)p->parameters,                       //
                                "vocab_size", (json_int_t)p->vocabulary_size,                  //
                                "train_loss", json_finite(p->train_loss),                      //
                                "val_loss", json_finite(whole_loss(p, p->val_loss)),           //
                                "best_val_loss", json_finite(whole_loss(p, p->best_val_loss)), //
                                "best_step", (json_int_t)p->best_step,                         //
                                "seconds", p->seconds,                                         //
                                "tokens_per_second", p->tokens_per_second,                     //
                                "finished", (int)p->finished,                                  //
                                "run", json_text(folder),                                      //
                                "command", json_text(command)),
                      error);
}

static void print_result(const scrawl_run *run) {
    const scrawl_progress *progress = scrawl_run_progress(run);
    printf("%lld steps in %s, at %.0f characters a second\n", (long long)progress->step,
           duration(progress->seconds).text, progress->tokens_per_second);
    if (isfinite(progress->train_loss))
        printf("training loss    %.4f\n", progress->train_loss);
    if (isfinite(progress->val_loss))
        printf("validation loss  %.4f\n", progress->val_loss);
    if (progress->best_val_loss < progress->val_loss)
        printf("best validation  %.4f, at step %lld: these weights are kept\n", progress->best_val_loss,
               (long long)progress->best_step);
    print_safely(stdout, "saved in %s, with charts in report.html\n", scrawl_run_folder(run));
}

/* The run is saved by now, so a sample that fails is only left out. */
static void show_sample(const scrawl_run *run) {
    const scrawl_model *model = scrawl_run_model(run);
    scrawl_sampler *sampler = NULL;
    const char *text;
    if (scrawl_sampler_new(model, NULL, NULL, &sampler, NULL) == SCRAWL_OK &&
        scrawl_sampler_set(sampler, "length", "300", NULL) == SCRAWL_OK &&
        scrawl_sampler_set(sampler, "count", trained_with(run, "lines") > 0 ? "8" : "1", NULL) == SCRAWL_OK &&
        scrawl_sample(sampler, NULL, &text, NULL, NULL) == SCRAWL_OK)
        print_safely(stderr, "\n%s\n\n", text);
    scrawl_sampler_free(sampler);
}

static void suggest(const char *before, const scrawl_run *run, const char *after) {
    Buffer folder = {0};
    shell_path(&folder, scrawl_run_folder(run));
    print_safely(stderr, "%s%s%s\n", before, folder.failed ? " RUN" : folder.data, after);
    buffer_free(&folder);
}

static void show_next_steps(const Training *training) {
    const scrawl_run *run = training->run;
    const scrawl_settings *asked = training->invocation->settings;
    double time = scrawl_settings_number(asked, "time");
    if (!training->begun)
        suggest("The run had finished already. To extend it: scrawl train -o", run, " --resume --steps MORE");
    else if (time > 0 && !steps_are_fixed(asked) && training->first_step == 0)
        print_safely(stderr, "To reproduce it: %s\n", scrawl_run_command(run));
    if (training->invocation->quiet)
        return;
    if (training->terminal)
        show_sample(run);
    if (!flag_value(training->invocation, "preset") && training->begun && training->first_step == 0 &&
        trained_with(run, "ngram") == 0)
        fputs("This is a plain transformer, which exports. --preset quick or best gives a lower loss, "
              "sooner.\n",
              stderr);
    bool lines = trained_with(run, "lines") > 0;
    suggest("To write with it: scrawl sample", run, lines ? " --count 20" : " -n 1000");
}

static Status conclude(const Training *training, Status status, Error *error) {
    const scrawl_run *run = training->run;
    if (training->invocation->json && (status == SCRAWL_OK || status == SCRAWL_STOPPED))
        TRY(print_result_json(run, error));
    else if (status == SCRAWL_OK)
        print_result(run);
    fflush(stdout); /* before the messages below; main reports a failure */
    if (status == SCRAWL_OK && !signals_received())
        show_next_steps(training);
    if (status != SCRAWL_OK) { /* here and not in main, so that the way to go on is the last line */
        print_message("scrawl", error->message);
        error->message[0] = '\0';
    }
    if (training->begun && scrawl_run_folder(run) && !scrawl_run_progress(run)->finished &&
        status != SCRAWL_DIVERGED)
        suggest(status == SCRAWL_OK        ? "Stopped at the time limit, and saved. To go on: scrawl train -o"
                : status == SCRAWL_STOPPED ? "The run is saved. To go on: scrawl train -o"
                                           : "The last save is whole. To go on from it: scrawl train -o",
                run, " --resume");
    return status;
}

static Status run_train_command(Invocation *invocation, Error *error) {
    Training training = {.invocation = invocation, .terminal = progress_start(invocation->quiet)};
    signals_install();
    Status status = set_up(&training, error);
    if (status == SCRAWL_OK) {
        status = scrawl_run_train(training.run, on_progress, &training, error);
        progress_clear();
        if (scrawl_team_rank(invocation->team) == 0)
            status = conclude(&training, status, error);
    }
    scrawl_run_free(training.run);
    invocation->signal = signals_received();
    if (status == SCRAWL_OK && invocation->signal) /* it came too late to stop the run, but stops a script */
        return FAIL(error, SCRAWL_STOPPED, "%s", "");
    return status;
}

static const Flag flags[] = {
    {"output", 'o', "RUN", "the run's folder; else the first free runs/<text's name>-N"},
    {"resume", 0, NULL, "continue the run in RUN, bit for bit; more --steps extends it"},
    {"init", 0, "MODEL", "fine-tune this model: start from its weights and shape"},
    {"force", 0, NULL, "replace the run in RUN; other files there stay"},
    {0},
};

const Command train_command = {
    .name = "train",
    .usage = "TEXT... [-o RUN] [SETTINGS] [--resume] [--init MODEL] [--force]",
    .summary = "train a model on a text",
    .description =
        "Trains a model to predict the next character, and keeps the weights that do best on text that "
        "is held out. A TEXT is a file, a folder, a .gz, a pipe, or - for standard input.\n"
        "The run is saved at least once a minute, and at Ctrl-C. Alone, --time picks the steps that fit; "
        "beside --steps or --resume it is a limit, at which the run stops and saves.",
    .example = "scrawl train book.txt --preset quick -o runs/book\n"
               "scrawl train -o runs/book --resume\n"
               "scrawl train poems.txt --init runs/book --steps 300",
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .groups = SCRAWL_GROUP_ALL,
    .on_every_rank = true,
    .run = run_train_command,
};
