/* Setting a run up. Everything that can be refused is, before the first file is written. */
#include "run/run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/printable.h"
#include "base/sizes.h"
#include "optim/schedule.h"
#include "run/ranks.h"
#include "run/recipe.h"
#include "run/trainer.h"

/* Each is a point of the history, which must fit in the header of the state file. */
enum { MAX_POINTS = 100000 };

Status run_load_corpus(const Settings *settings, const char *const *paths, int path_count,
                       const Tokenizer *base, const Notes *notes, Corpus *corpus, Error *error) {
    CorpusOptions options = {.text = {.encoding = settings->encoding,
                                      .bytes = settings->tokenizer == TOKENIZER_BYTE,
                                      .keep_boilerplate = settings->keep_boilerplate,
                                      .lines = settings->lines},
                             .validation_path = settings->val,
                             .validation_fraction = settings->val_fraction,
                             .base = base};
    TextSource *sources;
    TRY(sources_of_paths(paths, path_count, &sources, error));
    Status status = corpus_load(sources, path_count, &options, notes, corpus, error);
    free(sources);
    return status;
}

/* Decides between a new run and a resume. Once the folder is locked, the answer holds. */
static Status look_at_folder(Trainer *trainer, Error *error) {
    scrawl_folder_mode mode = trainer->request->mode;
    const char *path = trainer->run->folder;
    bool has_state = path_exists(trainer->folder.paths[RUN_STATE]);
    trainer->resuming = has_state && (mode == SCRAWL_FOLDER_RESUME || mode == SCRAWL_FOLDER_EITHER);
    if (trainer->resuming)
        return SCRAWL_OK;
    if (mode != SCRAWL_FOLDER_RESUME)
        return run_folder_check_free(&trainer->folder, path, mode == SCRAWL_FOLDER_FORCE, error);
    bool has_model = path_exists(trainer->folder.paths[RUN_MODEL]);
    return FAIL(error, SCRAWL_IO_FAILED, "%s holds no run to resume, as it has no state.safetensors; %s",
                printable(path).text,
                has_model
                    ? "`init` can start a new run from its model"
                    : "check the name, or start the run with `scrawl train TEXT -o RUN`, without --resume");
}

/* Looks at a named folder before the text is read, which may take a while. */
static Status open_folder(Trainer *trainer, bool lock, Error *error) {
    const RunRequest *request = trainer->request;
    if (!request->save || !request->folder) {
        if (request->mode == SCRAWL_FOLDER_RESUME)
            return FAIL(error, SCRAWL_BAD_USAGE, "`resume` needs the run's folder: add `output`");
        return SCRAWL_OK;
    }
    if (!(trainer->run->folder = strdup(request->folder)))
        return FAIL_NO_MEMORY(error, "a folder's name");
    if (!team_leads(trainer->team))
        return SCRAWL_OK;
    TRY(run_folder_open(&trainer->folder, request->folder, error));
    if (lock && path_is_folder(request->folder))
        TRY(run_folder_lock(&trainer->folder, request->folder, error));
    return look_at_folder(trainer, error);
}

static Status make_folder(Trainer *trainer, Error *error) {
    Run *run = trainer->run;
    if (!trainer->request->save || trainer->folder.locked || !team_leads(trainer->team))
        return SCRAWL_OK;
    if (run->folder) {
        TRY(folder_make(run->folder, error));
    } else {
        TRY(run_folder_make_default(run->record.inputs[0].path, &run->folder, error));
        TRY(run_folder_open(&trainer->folder, run->folder, error));
    }
    TRY(run_folder_lock(&trainer->folder, run->folder, error));
    /* Another training may have come and gone since the first look. */
    return run_folder_check_free(&trainer->folder, run->folder, trainer->request->mode == SCRAWL_FOLDER_FORCE,
                                 error);
}

static Status plan_new(Trainer *trainer, Error *error) {
    const RunRequest *request = trainer->request;
    RunRecord *record = trainer->record;
    Settings *settings = &record->settings;
    if (!request->corpus && request->path_count == 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "there is no text to train on; name a file, as in `scrawl train book.txt`");
    *settings = record->requested = request->settings;
    if (request->init)
        TRY(fine_tune_open(trainer, error));
    settings_fit_mixer(settings, settings, &request->notes);
    TRY(settings_check(settings, error));
    if (!request->corpus)
        TRY(run_load_corpus(settings, request->paths, request->path_count,
                            trainer->base ? &trainer->base->tokenizer : NULL, &request->notes,
                            &trainer->loaded, error));

    const Corpus *corpus = trainer->corpus;
    TRY(together_match_text(trainer->team, corpus, error));
    if (settings_given(settings, "steps") && settings->steps != SETTING_AUTO)
        trainer->time_limit = settings->time;
    TRY(recipe_resolve(settings, corpus->training.count, corpus->tokenizer.size, trainer->team,
                       &request->notes, error));
    settings->time = 0;
    record->subset_windows = schedule_subset_windows(settings, corpus->validation.count);
    record->best_score = record->progress.train_loss = record->progress.val_loss = NAN;
    record->progress.best_val_loss = NAN;
    return SCRAWL_OK;
}

static Status plan_validation(Trainer *trainer, Error *error) {
    const RunRecord *record = trainer->record;
    const Settings *settings = &record->settings;
    size_t whole = trainer->corpus->validation.count;
    if (whole == 0)
        return SCRAWL_OK;
    size_t subset = record->subset_windows * (size_t)settings->context;
    trainer->validation_interval = schedule_validation_interval(settings, subset ? subset : whole);
    int to_come = (settings->steps - (int)record->progress.step) / trainer->validation_interval;
    if (to_come > MAX_POINTS - record->history.point_count)
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "validating every %d steps would make more than %d validations; choose a larger `eval-every`",
            trainer->validation_interval, MAX_POINTS);
    if (subset && !record->progress.finished)
        note(&trainer->request->notes,
             "validation during training uses a fixed subset of %zu of its %zu characters; the final losses "
             "cover all of them",
             subset, whole);
    return SCRAWL_OK;
}

/* Stores the choices, so that a resume makes the same ones. */
static Status choose_machine(Trainer *trainer, const Settings *stored, Error *error) {
    RunRecord *record = trainer->record;
    Settings *settings = &record->settings;
    const Notes *notes = &trainer->request->notes;
    int ranks = team_size(trainer->team);
    bool regrouped = stored && record->ranks != ranks;
    if (regrouped) {
        note(notes, "the run was saved by %d rank%s and goes on with %d, which changes only its rounding",
             record->ranks, record->ranks == 1 ? "" : "s", ranks);
        if (!settings_given(&trainer->request->settings, "threads"))
            settings->threads = SETTING_AUTO;
    }
    record->ranks = ranks;
    TRY(together_choose_machine(trainer->team, settings, notes, &trainer->machine, error));
    settings->threads = trainer->machine.threads;
    settings->precision = (int)trainer->machine.precision;
    const char *kernels = kernels_name(trainer->machine.kernels);
    if (stored && !regrouped &&
        (stored->threads != settings->threads || stored->precision != settings->precision ||
         stored->products != settings->products || strcmp(kernels, record->kernels) != 0))
        note(notes,
             "the run was saved with %s kernels and `threads=%d`; under other machine settings it goes on "
             "just as well, but rounds differently",
             printable(record->kernels).text, stored->threads);
    record->kernels = kernels;
    Machine available;
    if (stored && !settings_given(&trainer->request->settings, "threads") &&
        machine_default(trainer->team ? trainer->team->threads : 0, &available, NULL) == SCRAWL_OK &&
        available.threads < settings->threads)
        note(notes, "the run keeps its %d threads for the same bits, but `threads=%d` would be faster here",
             settings->threads, available.threads);
    return SCRAWL_OK;
}

static Status build(Trainer *trainer, Error *error) {
    Run *run = trainer->run;
    const Settings *settings = &run->record.settings;
    const Corpus *corpus = trainer->corpus;
    if (corpus->training.count <= (size_t)settings->context)
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "the text is too short: it has %zu characters to train on, and a context of %d needs more; add "
            "text or lower `context`",
            corpus->training.count, settings->context);
    TRY(choose_machine(trainer, trainer->resuming ? &run->model->settings : NULL, error));
    TRY((trainer->resuming ? model_create_zeroed : model_create)(settings, &corpus->tokenizer,
                                                                 &trainer->model, error));
    if (trainer->base)
        TRY(fine_tune_copy(trainer, error));
    TRY(stepper_create(trainer->model, &trainer->machine, trainer->team, &trainer->stepper, error));
    size_t ids =
        size_multiply((size_t)settings->batch * (size_t)settings->accumulate, (size_t)settings->context);
    trainer->inputs = calloc(ids, sizeof(int32_t));
    trainer->targets = calloc(ids, sizeof(int32_t));
    if (!trainer->inputs || !trainer->targets)
        return FAIL_NO_MEMORY(error, "a batch");
    if (trainer->resuming) {
        run->model->settings = *settings;
        return resume_read_arrays(trainer, error);
    }
    TRY(model_create_zeroed(settings, &corpus->tokenizer, &run->model, error));
    const Parameters *initial = trainer->model->parameters;
    memcpy(run->model->parameters->values, initial->values, initial->size * sizeof(float));
    return SCRAWL_OK;
}

/* Fills in what follows from the rest. */
static Status describe(Run *run, Error *error) {
    scrawl_progress *progress = &run->record.progress;
    progress->steps = run->record.settings.steps;
    progress->tokens =
        (int64_t)fmin((double)progress->step * settings_step_tokens(&run->record.settings), 0x1p62);
    progress->tokens_per_second = progress->seconds > 0 ? (double)progress->tokens / progress->seconds : 0;
    progress->parameters = (int64_t)parameters_total(run->model->parameters);
    progress->vocabulary_size = run->model->tokenizer.size;
    record_write_command(&run->record, &run->command);
    return run->command.failed ? FAIL_NO_MEMORY(error, "the run's command") : SCRAWL_OK;
}

static Status match_request(const RunRequest *request, Error *error) {
    Team *team = request->team;
    bool resume = request->mode == SCRAWL_FOLDER_RESUME;
    TRY(team_match(team, resume ? "`resume`" : "no `resume`", SAME_COMMAND, error));
    TRY(team_match(team, request->init ? "--init" : "no `init`", SAME_COMMAND, error));
    TRY(together_match_settings(team, &request->settings, error));
    return together_check_paths(team, request->paths, request->path_count, error);
}

static Status prepare(Trainer *trainer, bool lock, Error *error) {
    trainer->team = trainer->request->team;
    trainer->record = &trainer->run->record;
    trainer->corpus = trainer->request->corpus ? trainer->request->corpus : &trainer->loaded;
    TRY(match_request(trainer->request, error));
    TRY(team_agree(trainer->team, open_folder(trainer, lock, error), error));
    trainer->resuming = team_any(trainer->team, trainer->resuming);
    if (trainer->resuming) {
        TRY(resume_open(trainer, error));
        TRY(resume_load_text(trainer, error));
    } else {
        TRY(plan_new(trainer, error));
    }
    TRY(record_set_text(trainer->record, trainer->corpus, error));
    if (!trainer->record->progress.finished)
        TRY(build(trainer, error));
    TRY(plan_validation(trainer, error));
    return describe(trainer->run, error);
}

static Status prepare_and_train(Trainer *trainer, Error *error) {
    TRY(prepare(trainer, true, error));
    if (trainer->record->progress.finished)
        return SCRAWL_OK;
    TRY(make_folder(trainer, error));
    TRY(trainer_save_start(trainer, error));
    return trainer_loop(trainer, error);
}

static void release(Trainer *trainer) {
    free(trainer->inputs);
    free(trainer->targets);
    stepper_free(trainer->stepper);
    model_free(trainer->model);
    model_free(trainer->base);
    safetensors_close(trainer->state);
    corpus_free(&trainer->loaded);
    run_folder_close(&trainer->folder);
}

Status run_train(const RunRequest *request, Run *run, Error *error) {
    Error unread;
    Trainer trainer = {.request = request, .run = run};
    error = error ? error : &unread;
    Status status = team_agree(request->team, prepare_and_train(&trainer, error), error);
    release(&trainer);
    return status;
}

Status run_check(const RunRequest *request, Error *error) {
    Error unread;
    Run run = {0};
    Trainer trainer = {.request = request, .run = &run};
    Status status = prepare(&trainer, false, error ? error : &unread);
    release(&trainer);
    run_free(&run);
    return status;
}

void run_free(Run *run) {
    record_free(&run->record);
    model_free(run->model);
    free(run->folder);
    buffer_free(&run->command);
    *run = (Run){0};
}
