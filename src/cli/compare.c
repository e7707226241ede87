#include <string.h>

#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "compare/report.h"
#include "compare/rounds.h"
#include "compare/tables.h"

enum { DEFAULT_SEEDS = 3 };

static const char DEFAULT_VARY[] = "pos=learned,sinusoidal";

/* Progress --------------------------------------------------------------------------------------- */

typedef struct {
    ProgressBar bar;
    const Study *study;
    int trial; /* -1 while planning */
    double work_before, work_now, work_in_all;
    Buffer said; /* the notes so far: every run would repeat them */
} Watch;

static void note_once(void *context, const char *message) {
    Watch *watch = context;
    if (!team_leads(watch->study->request.team) || strstr(buffer_text(&watch->said), message))
        return;
    buffer_printf(&watch->said, "%s\n", message);
    Notes notes = progress_notes(&watch->bar);
    if (watch->trial >= 0)
        note(&notes, "%s: %s", watch->study->trials[watch->trial].name, message);
    else
        note(&notes, "%s", message);
}

static double trial_work(const Study *study, int trial) {
    return study->workloads[study->trials[trial].variant].work;
}

static int show_progress(void *context, const scrawl_progress *progress) {
    Watch *watch = context;
    const Study *study = watch->study;
    double work = watch->work_now * (double)progress->step / (double)progress->steps;
    if (!progress->finished) /* a run that is only read back would spoil the estimate of the time left */
        progress_update(&watch->bar, (watch->work_before + work) / watch->work_in_all, "run %d/%d  %s",
                        watch->trial + 1, study->trial_count, study->trials[watch->trial].name);
    return signals_received();
}

/* The bar follows the runs of rank 0, which has the longest of each round. */
static Status run_rounds(Study *study, Watch *watch, Error *error) {
    int rounds;
    TRY(rounds_plan(study, &rounds, error));
    for (int round = 0; round < rounds; round++)
        watch->work_in_all += study->workloads[rounds_trial(study, round, 0)->variant].work;
    for (int round = 0; round < rounds; round++) {
        watch->trial = (int)(rounds_trial(study, round, 0) - study->trials);
        watch->work_now = trial_work(study, watch->trial);
        TRY(rounds_run(study, round, show_progress, watch, error));
        if (team_any(study->request.team, signals_received()))
            return SCRAWL_STOPPED;
        watch->work_before += watch->work_now;
    }
    watch->bar.quiet = true; /* what is left is to read the runs back */
    return SCRAWL_OK;
}

static Status run_trials(Study *study, Watch *watch, Error *error) {
    if (team_size(study->request.team) > 1)
        TRY(run_rounds(study, watch, error));
    if (!team_leads(study->request.team))
        return SCRAWL_OK;
    for (int i = 0; i < study->trial_count; i++)
        watch->work_in_all += trial_work(study, i);
    for (watch->trial = 0; watch->trial < study->trial_count; watch->trial++) {
        if (signals_received())
            return SCRAWL_STOPPED;
        watch->work_now = trial_work(study, watch->trial);
        if (!study->trials[watch->trial].complete)
            TRY(study_run_trial(study, &study->trials[watch->trial], show_progress, watch, error));
        watch->work_before += watch->work_now;
    }
    return signals_received() ? SCRAWL_STOPPED : SCRAWL_OK;
}

static Status say_how_to_continue(const Study *study, Invocation *invocation, Error *error) {
    invocation->signal = signals_received();
    Buffer folder = {0};
    if (team_leads(invocation->team))
        shell_path(&folder, study->folder);
    error_set(error, SCRAWL_STOPPED, "stopped and saved; the same command with -o%s continues from here",
              buffer_text(&folder));
    buffer_free(&folder);
    return SCRAWL_STOPPED;
}

/* JSON ------------------------------------------------------------------------------------------- */

static json_t *json_of_reach(const Study *study, const Findings *findings, int variant) {
    json_t *levels = json_array();
    for (int level = 0; level < REACH_LEVELS; level++)
        json_add(&levels, NULL,
                 json_pack("{s:i, s:o}", "context", study_trial(study, variant, 0)->reach[level].context,
                           "loss", json_finite(findings->variants[variant].reach[level].mean)));
    return levels;
}

static json_t *json_of_variant(const Study *study, const Findings *findings, int variant) {
    json_t *losses = json_array(), *runs = json_array();
    for (int seed = 0; seed < study->request.seeds; seed++) {
        const Trial *trial = study_trial(study, variant, seed);
        json_add(&losses, NULL, json_finite(trial->loss));
        json_add(&runs, NULL,
                 json_pack("{s:o, s:o}", "folder", json_text(trial->run.folder), "command",
                           json_text(buffer_text(&trial->run.command))));
    }
    const Outcomes *outcomes = &findings->variants[variant];
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:f, s:b, s:o, s:o}",       //
                     "name", json_text(study->variants.list[variant].name), //
                     "val_losses", losses,                                  //
                     "mean", json_finite(outcomes->loss.mean),              //
                     "sd", json_finite(outcomes->loss.deviation),           //
                     "parameters", (json_int_t)study_trial(study, variant, 0)->run.record.progress.parameters,
                     "seconds", outcomes->seconds,                          //
                     "diverged", outcomes->diverged,                        //
                     "by_context", json_of_reach(study, findings, variant), //
                     "runs", runs);
}

static json_t *json_of_difference(const Study *study, const Findings *findings, int a, int b) {
    Interval gap = findings_difference(study, findings, a, b);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b}", "variant", json_text(study->variants.list[a].name),
                     "minus", json_text(study->variants.list[b].name), "mean", json_finite(gap.mean), "low",
                     json_finite(gap.low), "high", json_finite(gap.high), "clear",
                     interval_excludes_zero(gap));
}

static json_t *json_of_study(const Study *study, const Findings *findings) {
    json_t *variants = json_array(), *differences = json_array(), *notes = json_array();
    for (int a = 0; a < study->variants.count; a++) {
        json_add(&variants, NULL, json_of_variant(study, findings, a));
        for (int b = 0; b < a; b++)
            if (!findings->variants[a].diverged && !findings->variants[b].diverged)
                json_add(&differences, NULL, json_of_difference(study, findings, a, b));
    }
    for (const char *line = buffer_text(&findings->remarks), *end; (end = strchr(line, '\n')); line = end + 1)
        json_add(&notes, NULL, json_bytes(line, (size_t)(end - line)));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "verdict", json_text(buffer_text(&findings->verdict)),
                     "variants", variants, "differences", differences, "notes", notes, "folder",
                     json_text(study->folder));
}

/* The command ------------------------------------------------------------------------------------ */

static void add_table(Buffer *out, Table table) {
    table_write_text(out, &table);
    buffer_puts(out, "\n");
}

static Status print_tables(const Study *study, const Findings *findings, Error *error) {
    Buffer out = {0};
    add_table(&out, study_table_of_losses(study, findings));
    if (findings->best >= 0)
        add_table(&out, study_table_of_reach(study, findings));
    buffer_printf(&out, "%s\n%s\n", buffer_text(&findings->remarks), buffer_text(&findings->verdict));
    Status status = out.failed ? FAIL_NO_MEMORY(error, "the tables") : SCRAWL_OK;
    print_safely(stdout, "%s", buffer_text(&out));
    buffer_free(&out);
    return status;
}

static Status conclude(const Study *study, const Invocation *invocation, Findings *findings, Error *error) {
    TRY(findings_draw(study, findings, error));
    TRY(study_report_write(study, findings, error));
    if (!invocation->quiet)
        print_safely(stderr,
                     "wrote " STUDY_PAGE_NAME ", " STUDY_TABLE_NAME " and " STUDY_CHART_NAME " in %s\n",
                     study->folder);
    if (invocation->json)
        return print_json(json_of_study(study, findings), error);
    return print_tables(study, findings, error);
}

static Status run_compare(Invocation *invocation, Error *error) {
    const char *vary[MAX_VARIANTS] = {DEFAULT_VARY};
    int given = 0;
    for (const char *value; given < MAX_VARIANTS && (value = flag_value_at(invocation, "vary", given));)
        vary[given++] = value;
    Study study = {0};
    Watch watch = {.bar = progress_start(invocation->quiet), .study = &study, .trial = -1};
    StudyRequest request = {.settings = *invocation->settings,
                            .vary = vary,
                            .vary_count = given ? given : 1,
                            .seeds = DEFAULT_SEEDS,
                            .paths = invocation->operands,
                            .path_count = invocation->operand_count,
                            .folder = flag_value(invocation, "output"),
                            .notes = {note_once, &watch},
                            .team = invocation->team};
    TRY(flag_integer(invocation, "seeds", 1, MAX_SEEDS, &request.seeds, error));

    signals_install();
    Findings findings = {0};
    Status status = study_plan(&request, &study, error);
    if (status == SCRAWL_OK) {
        signals_defer();
        status = run_trials(&study, &watch, error);
    }
    progress_clear(&watch.bar);
    if (status == SCRAWL_OK && team_leads(invocation->team))
        status = conclude(&study, invocation, &findings, error);
    else if (status == SCRAWL_STOPPED)
        status = say_how_to_continue(&study, invocation, error);
    findings_free(&findings);
    study_free(&study);
    buffer_free(&watch.said);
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
