/* Taking a run up again from its state: the same settings, the same text, the same arrays. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/printable.h"
#include "run/record_file.h"
#include "run/trainer.h"
#include "store/state_file.h"
#include "team/file.h"

static bool is_named(const Setting *row, const char *name) {
    return strcmp(row->name, name) == 0;
}

/* Whether the caller has said anything about this setting. A preset that is named again does not undo the
 * flags that were given with it the first time. */
static bool is_asked(const Trainer *trainer, const Setting *row) {
    const Settings *asked = &trainer->request->settings;
    /* Stored runs exist whose preset did not grow its context when they began. They go on as they were. */
    if (is_named(row, "grow-context") && trainer->record->settings.grow_context == 0)
        return settings_origin(asked, row->name) == FROM_CALLER;
    return trainer->request->mode == SCRAWL_FOLDER_EITHER || settings_given(asked, row->name) ||
           (asked->preset_named && !settings_given(&trainer->record->requested, row->name));
}

/* Whether a setting may differ from the stored one. A validation text may move: its content is checked. */
static bool may_change(const Trainer *trainer, const Setting *row) {
    const Settings *asked = &trainer->request->settings, *stored = &trainer->record->settings;
    if (is_named(row, "threads") || is_named(row, "save-every"))
        return true;
    if (is_named(row, "val"))
        return asked->val[0] && stored->val[0];
    if (trainer->request->mode == SCRAWL_FOLDER_EITHER)
        return false;
    if (is_named(row, "steps"))
        return settings_given(asked, "steps") && asked->steps > stored->steps;
    return row->group == SCRAWL_GROUP_MACHINE || is_named(row, "time") || is_named(row, "patience");
}

static Status conflict(const Trainer *trainer, const char *flag, const char *stored, const char *asked,
                       Error *error) {
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "the run in %s has `%s=%s`, which conflicts with %s; keep its setting to continue it, or train "
        "into another folder, where `init` can start from its weights",
        printable(trainer->run->folder).text, flag, stored[0] ? printable(stored).text : "unset",
        asked[0] ? printable(asked).text : "leaving it unset");
}

static Status merge_settings(Trainer *trainer, Error *error) {
    RunRecord *record = trainer->record;
    const Settings *asked = &trainer->request->settings;
    /* A time that was turned into steps has done its work. */
    bool spent = asked->time == record->requested.time && !settings_given(&record->requested, "steps") &&
                 !settings_given(asked, "steps");
    trainer->time_limit = spent ? 0 : asked->time;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        if (!is_asked(trainer, row) || setting_equal(row, asked, &record->settings))
            continue;
        SettingText value = setting_format(row, asked);
        if (!may_change(trainer, row)) {
            if (!setting_equal(row, asked, &record->requested))
                return conflict(trainer, row->name, setting_format(row, &record->settings).text, value.text,
                                error);
        } else if (settings_given(asked, row->name) && !is_named(row, "time") && !is_named(row, "val")) {
            TRY(setting_parse(row, value.text, &record->settings, error));
            TRY(settings_set(&record->requested, row->name, value.text, error));
        }
    }
    const char *init = trainer->request->init;
    if (init && (!record->init || strcmp(init, record->init) != 0))
        return conflict(trainer, "init", record->init ? record->init : "", init, error);
    return settings_check(&record->settings, error);
}

static Status open_state(void *context, const char *path, Error *error) {
    Trainer *trainer = context;
    return state_file_open(place_of(path), &trainer->state, &trainer->run->model, error);
}

Status resume_open(Trainer *trainer, Error *error) {
    RunRecord *record = trainer->record;
    char *const *paths = trainer->folder.paths;
    TRY(team_read_file(trainer->team, paths[RUN_STATE], STATE_FILE_NAME, open_state, trainer, error));
    TRY(record_file_read(trainer->state, &trainer->run->model->settings, record, error));
    int steps = record->settings.steps;
    TRY(merge_settings(trainer, error));
    if (record->settings.steps > steps && record->progress.finished)
        record->stale_validations = 0;
    /* Finishing again takes no step, and brings back a file that was deleted. */
    bool whole = team_leads(trainer->team) && path_exists(paths[RUN_MODEL]) &&
                 path_exists(paths[RUN_METRICS]) && path_exists(paths[RUN_REPORT]);
    TRY(team_check(trainer->team, error));
    record->progress.finished =
        team_any(trainer->team, whole) && record->progress.finished && record_at_end(record);
    return SCRAWL_OK;
}

/* Where a stored path leads now: from the directory that the run started in, or, if a whole project has
 * moved, from this one. NULL without memory. */
static const char *locate(RunRecord *record, const char *path) {
    char here[PATH_MAX];
    if (path[0] == '/' || strcmp(path, "-") == 0 ||
        (getcwd(here, sizeof here) && strcmp(here, record->directory) == 0))
        return path;
    char *there = path_join(record->directory, path);
    const char *found = !there                                     ? NULL
                        : path_exists(there) || !path_exists(path) ? record_copy_text(record, there)
                                                                   : path;
    free(there);
    return found;
}

static bool was_piped(const char *path) {
    bool standard_input = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
    return standard_input ? isatty(STDIN_FILENO)
                          : strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/", 11) == 0;
}

static Status reload_text(Trainer *trainer, Error *error) {
    RunRecord *record = trainer->record;
    const RunRequest *request = trainer->request;
    int texts = record_text_count(record);
    const char **paths = arena_take(&record->arena, (size_t)record->input_count, sizeof *paths);
    if (!paths)
        return FAIL_NO_MEMORY(error, "the names of the texts");
    for (int i = 0; i < record->input_count; i++) {
        bool named = i < texts ? request->path_count > 0 : request->settings.val[0] != '\0';
        if (!named && was_piped(record->inputs[i].path))
            return FAIL(error, SCRAWL_BAD_USAGE,
                        "the run in %s read its text from a pipe; give the same text again%s",
                        printable(trainer->run->folder).text,
                        i < texts ? ", beside `resume`" : " with `val`");
        if (!(paths[i] = locate(record, record->inputs[i].path)))
            return FAIL_NO_MEMORY(error, "the names of the texts");
    }
    Settings settings = record->settings;
    const char *val = request->settings.val;
    if (texts < record->input_count)
        snprintf(settings.val, sizeof settings.val, "%s", val[0] ? val : paths[texts]);
    bool named = request->path_count > 0;
    Status status =
        run_load_corpus(&settings, named ? request->paths : paths, named ? request->path_count : texts,
                        &trainer->run->model->tokenizer, &request->notes, &trainer->loaded, error);
    if (!named && (status == SCRAWL_IO_FAILED || status == SCRAWL_BAD_INPUT))
        return FAIL(error, status, "%s. The run needs the text that it began with: name it beside `resume`",
                    error->message);
    return status;
}

static Status compare_text(const Trainer *trainer, Error *error) {
    const RunRecord *record = trainer->record;
    const Corpus *corpus = trainer->corpus;
    static const char remedy[] =
        "put the old text back, or train on the new one in another folder, where `init` "
        "can start from this run's weights";
    if (corpus->input_count != record->input_count)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the text has changed: the run in %s read %d inputs, the first being %s, and now there "
                    "are %d; %s",
                    printable(trainer->run->folder).text, record->input_count,
                    printable(record->inputs[0].path).text, corpus->input_count, remedy);
    for (int i = 0; i < record->input_count; i++) {
        const TextInput *then = &record->inputs[i], *now = &corpus->inputs[i];
        if (then->checksum != now->checksum || then->characters != now->characters)
            return FAIL(
                error, SCRAWL_BAD_INPUT,
                "the text has changed: %s has %zu characters and checksum %08x, but the run in %s read %zu "
                "with checksum %08x; %s",
                printable(now->path).text, now->characters, now->checksum,
                printable(trainer->run->folder).text, then->characters, then->checksum, remedy);
    }
    if (corpus->checksum != record->text_checksum ||
        corpus->tokenizer.size != trainer->run->model->tokenizer.size)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the text has changed: %s is split into other files than before; %s",
                    printable(corpus->inputs[0].path).text, remedy);
    return SCRAWL_OK;
}

Status resume_load_text(Trainer *trainer, Error *error) {
    if (!trainer->request->corpus)
        TRY(reload_text(trainer, error));
    return compare_text(trainer, error);
}

Status resume_read_arrays(Trainer *trainer, Error *error) {
    StateArray arrays[STATE_ARRAYS];
    stepper_state(trainer->stepper, arrays);
    for (int i = 0; i < STATE_ARRAYS; i++)
        TRY(state_file_read_array(trainer->state, trainer->model, arrays[i].name, arrays[i].values, error));
    safetensors_close(trainer->state);
    trainer->state = NULL;
    return SCRAWL_OK;
}

bool run_is_finished(const char *folder) {
    char *path = path_join(folder, STATE_FILE_NAME);
    Safetensors *file = NULL;
    Run run = {0};
    Error unread;
    bool finished = path && state_file_open(place_of(path), &file, &run.model, &unread) == SCRAWL_OK &&
                    record_file_read(file, &run.model->settings, &run.record, &unread) == SCRAWL_OK &&
                    run.record.progress.finished;
    safetensors_close(file);
    run_free(&run);
    free(path);
    return finished;
}
