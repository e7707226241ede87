/* scrawl train: the public training API, with a progress bar and signals. */
#include <math.h>
#include <string.h>

#include "cli/open.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/train_summary.h"

typedef struct {
    const Invocation *invocation;
    scrawl_run *run;
    bool begun; /* the folder holds a save of this run */
    int64_t first_step;
    double first_seconds;
    int64_t shown_step; /* that of the last sample that was shown */
    bool shown_before;  /* the loss before training was shown */
} Training;

/* Under a time limit, the run ends with whichever comes first. */
static double share_done(const Training *training, const scrawl_progress *progress) {
    const scrawl_settings *asked = training->invocation->settings;
    double time = scrawl_settings_number(asked, "time");
    double share = (double)progress->step / (double)progress->steps;
    if (time > 0 && steps_are_fixed(asked))
        share = fmax(share, (progress->seconds - training->first_seconds) / time);
    return fmin(share, 1);
}

/* The last sample waits for the summary. */
static void show_news(Training *training, const scrawl_progress *progress) {
    if (training->first_step == 0 && !training->shown_before && isfinite(progress->initial_val_loss)) {
        training->shown_before = true;
        fprintf(stderr, "Before training, the validation loss is %.4f\n", progress->initial_val_loss);
    }
    int64_t step;
    const char *sample = scrawl_run_sample(training->run, &step);
    if (sample && step > training->shown_step && step < progress->steps) {
        training->shown_step = step;
        show_glimpse(sample, step);
    }
}

static void show_bar(const Training *training, const scrawl_progress *progress) {
    char validation[40] = "";
    if (isfinite(progress->val_loss) && progress->step < progress->steps) /* the last is yet to come */
        snprintf(validation, sizeof validation, "  val %.3f", progress->val_loss);
    bool slow = progress->tokens_per_second < 1000;
    progress_update(share_done(training, progress), "step %lld/%lld  loss %.3f%s  %.*f%s %s/s",
                    (long long)progress->step, (long long)progress->steps, progress->train_loss, validation,
                    !slow, progress->tokens_per_second / (slow ? 1 : 1000), slow ? "" : "k",
                    run_has(training->run, "tokenizer", "bpe")    ? "tokens"
                    : run_has(training->run, "tokenizer", "byte") ? "bytes"
                                                                  : "chars");
}

static int on_progress(void *context, const scrawl_progress *progress) {
    Training *training = context;
    bool quiet = training->invocation->quiet;
    if (!training->begun) {
        signals_defer();
        training->begun = true;
        training->first_step = training->shown_step = progress->step;
        training->first_seconds = progress->seconds;
        if (!quiet)
            announce(training->invocation, training->run);
    }
    if (!quiet)
        show_news(training, progress);
    if (!quiet && progress->step > training->first_step)
        show_bar(training, progress);
    return signals_received();
}

/* Without -o, a resume takes its first operand for the run, unless that is a file. */
static bool operand_is_run(const Invocation *invocation) {
    if (!flag_value(invocation, "resume") || flag_value(invocation, "output") ||
        invocation->operand_count == 0)
        return false;
    const char *first = invocation->operands[0];
    return path_is_folder(first) || (!path_exists(first) && strcmp(first, "-") != 0);
}

static bool takes_run_for_text(const Invocation *invocation) {
    return !flag_value(invocation, "resume") && invocation->operand_count == 1 &&
           path_exists(path_in(invocation->operands[0], "state.safetensors").text);
}

static Status set_start(const Training *training, Error *error) {
    const Invocation *invocation = training->invocation;
    const char *init = flag_value(invocation, "init");
    if (!init && flag_value(invocation, "weights"))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--weights chooses among those of --init RUN; add that, or drop this");
    if (!init)
        return SCRAWL_OK;
    Path located;
    TRY(locate_model(invocation, init, &located, error));
    return scrawl_run_set_init(training->run, located.text, error);
}

static Status set_up(Training *training, Error *error) {
    const Invocation *invocation = training->invocation;
    bool resume = flag_value(invocation, "resume"), force = flag_value(invocation, "force");
    if (resume && force)
        return FAIL(error, SCRAWL_BAD_USAGE, "--resume continues a run and --force replaces it; choose one");
    TRY(scrawl_run_new(invocation->settings, scrawl_team_rank(invocation->team) == 0 ? &printed_notes : NULL,
                       &training->run, error));
    TRY(scrawl_run_set_team(training->run, invocation->team, error));
    bool named = operand_is_run(invocation);
    const char *folder = named ? invocation->operands[0] : flag_value(invocation, "output");
    for (int i = named; i < invocation->operand_count; i++)
        TRY(scrawl_run_add_text(training->run, invocation->operands[i], error));
    TRY(set_start(training, error));
    return scrawl_run_set_folder(training->run, folder,
                                 resume  ? SCRAWL_FOLDER_RESUME
                                 : force ? SCRAWL_FOLDER_FORCE
                                         : SCRAWL_FOLDER_NEW,
                                 error);
}

static Status conclude(const Training *training, Status status, Error *error) {
    const scrawl_run *run = training->run;
    if (training->invocation->json && (status == SCRAWL_OK || status == SCRAWL_STOPPED))
        TRY(print_result_json(run, error));
    else if (status == SCRAWL_OK)
        print_result(run);
    fflush(stdout); /* before the messages below; main reports a failure */
    if (status == SCRAWL_OK && !signals_received())
        show_next_steps(training->invocation, run, training->begun ? training->first_step : -1);
    if (status != SCRAWL_OK) { /* here and not in main, so that the way to go on is the last line */
        print_message("scrawl", error->message);
        error->message[0] = '\0';
    }
    if (training->begun && scrawl_run_folder(run) && !scrawl_run_progress(run)->finished &&
        status != SCRAWL_DIVERGED)
        suggest(status == SCRAWL_OK        ? "Stopped at the time limit, and saved. To go on: scrawl train"
                : status == SCRAWL_STOPPED ? "The run is saved. To go on: scrawl train"
                                           : "The last save is whole. To go on from it: scrawl train",
                run, " --resume");
    if (status == SCRAWL_BAD_INPUT && takes_run_for_text(training->invocation))
        fputs("That folder holds a run. To go on with it, add --resume; to start from its weights, name a "
              "text, and the run after --init\n",
              stderr);
    return status;
}

static Status run_train_command(Invocation *invocation, Error *error) {
    Training training = {.invocation = invocation};
    signals_install();
    Status status = set_up(&training, error);
    if (status == SCRAWL_OK) {
        progress_start(invocation->quiet);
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
    {"resume", 0, NULL,
     "continue the run in RUN, bit for bit; --time, or a larger total of --steps, extends it"},
    {"init", 0, "MODEL", "fine-tune this run, model file, Hugging Face folder or hf:OWNER/NAME"},
    {"force", 0, NULL, "replace the run in RUN; other files there stay"},
    {0},
};

const Command train_command = {
    .name = "train",
    .usage = "TEXT... [-o RUN] [SETTINGS] [--init MODEL] [--force] | RUN --resume",
    .summary = "train a model on a text, or fine-tune one",
    .description =
        "Trains a model to predict what comes next, and keeps the weights that do best on text that "
        "is held out. A TEXT is a file, a folder, a .gz, a pipe, or - for standard input.\n"
        "The run is saved about once a minute, and at Ctrl-C. Alone, --time picks the steps that fit; "
        "beside --steps it is a limit, at which the run stops and saves. So it is beside --resume, where it "
        "also trains a finished run on.\n"
        "A pretrained model is tuned with LoRA, and with settings that suit it in place of a preset's. "
        "--lora 0 trains all its weights.",
    .example = "scrawl train book.txt --preset quick -o runs/book\n"
               "scrawl train runs/book --resume --time 1m\n"
               "scrawl train poems/ --documents --init runs/book --steps 300\n"
               "scrawl train book.txt --init hf:HuggingFaceTB/SmolLM2-135M --time 10m",
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .groups = SCRAWL_GROUP_ALL,
    .takes_model = true,
    .on_every_rank = true,
    .run = run_train_command,
};
