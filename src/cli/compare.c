/* scrawl compare */
#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"

static int show_progress(void *bar, const scrawl_study_progress *progress) {
    if (!progress->training)
        signals_defer();
    else if (!progress->training->finished) /* a run that is only read back would spoil the time left */
        progress_update(bar, progress->share, "run %d/%d  %s", (int)progress->run, (int)progress->runs,
                        progress->name);
    return signals_received();
}

static Status set_up(const Invocation *invocation, scrawl_study *study, Error *error) {
    int seeds = 0;
    TRY(flag_integer(invocation, "seeds", 1, SCRAWL_MAX_SEEDS, &seeds, error));
    if (seeds)
        TRY(scrawl_study_set_seeds(study, seeds, error));
    for (int i = 0; i < invocation->operand_count; i++)
        TRY(scrawl_study_add_text(study, invocation->operands[i], error));
    for (int i = 0; flag_value_at(invocation, "vary", i); i++)
        TRY(scrawl_study_vary(study, flag_value_at(invocation, "vary", i), error));
    TRY(scrawl_study_set_folder(study, flag_value(invocation, "output"), error));
    return scrawl_study_set_team(study, invocation->team, error);
}

static void print_results(const Invocation *invocation, const scrawl_study *study) {
    if (!invocation->quiet)
        print_safely(stderr, "wrote report.html, results.csv and chart.svg in %s\n",
                     scrawl_study_folder(study));
    if (invocation->json)
        puts(scrawl_study_json(study));
    else
        fputs(scrawl_study_summary(study), stdout);
}

static void say_how_to_continue(const char *folder, Error *error) {
    Buffer word = {0};
    shell_path(&word, folder);
    error_set(error, SCRAWL_STOPPED, "stopped and saved; the same command with -o%s continues from here",
              buffer_text(&word));
    buffer_free(&word);
}

static Status run_compare(Invocation *invocation, Error *error) {
    ProgressBar bar = progress_start(invocation->quiet);
    Notes notes = progress_notes(&bar);
    scrawl_study *study;
    TRY(scrawl_study_new(invocation->settings, &notes, &study, error));
    signals_install();
    Status status = set_up(invocation, study, error);
    if (status == SCRAWL_OK)
        status = scrawl_study_run(study, show_progress, &bar, error);
    progress_clear(&bar);
    invocation->signal = signals_received();
    bool leads = scrawl_team_rank(invocation->team) == 0;
    if (leads && status == SCRAWL_OK)
        print_results(invocation, study);
    if (leads && status == SCRAWL_STOPPED)
        say_how_to_continue(scrawl_study_folder(study), error);
    scrawl_study_free(study);
    return status;
}

const Command compare_command = {
    .name = "compare",
    .usage = "TEXT... [-o DIR] [--vary SETTING=A,B,...] [--seeds N] [SETTINGS]",
    .summary = "find out whether a setting matters, over several seeds",
    .description = "Trains every variant on the same seeds, and says whether their validation losses "
                   "differ by more than chance. Without --vary it compares learned and sinusoidal "
                   "positions. The preset is quick unless another is named.\n"
                   "DIR gets report.html, results.csv, chart.svg and an ordinary run for each variant and "
                   "seed. The same command with the same -o continues after an interruption, and may add "
                   "seeds or values.",
    .example = "scrawl compare book.txt\n"
               "scrawl compare book.txt --vary heads=1,2,4 --seeds 5 -o runs/heads",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags =
        (const Flag[]){
            {"output", 'o', "DIR", "folder for the runs and the results; else the first free runs/NAME-N"},
            {"vary", 0, "SETTING=A,B",
             "any setting, or preset, and its values; repeat it for every combination"},
            {"seeds", 0, "N", "runs of each variant, on seeds from --seed up; 3 unless given"},
            {0},
        },
    .groups = SCRAWL_GROUP_ALL,
    .preset = "quick",
    .on_every_rank = true,
    .run = run_compare,
};
