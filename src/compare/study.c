#include "compare/study.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/sizes.h"
#include "compare/texts.h"
#include "optim/schedule.h"
#include "report/run_page.h"
#include "run/folder.h"
#include "run/ranks.h"
#include "run/recipe.h"

enum { MAX_NAME_PART = 80 };

static const char *const OUTPUTS[] = {STUDY_TABLE_NAME, STUDY_PAGE_NAME, STUDY_CHART_NAME};

/* Puts the variant's name before the message of a failure. */
static Status blame(const Variant *variant, Status status, Error *error) {
    if (status == SCRAWL_OK || !error)
        return status;
    Error cause = *error;
    return FAIL(error, status, "%s: %s", variant->name, cause.message);
}

/* Trials ----------------------------------------------------------------------------------------- */

/* "pos-rope-seed-1". A name that loses something on the way gets its checksum, to stay unique. */
static const char *name_trial(const char *variant, uint64_t seed, Arena *arena) {
    Buffer name = {0};
    size_t length = strlen(variant);
    bool lossy = length > MAX_NAME_PART;
    for (size_t i = 0; i < MIN(length, MAX_NAME_PART); i++) {
        char c = variant[i];
        bool plain = (c >= 'a' && c <= 'z') || isdigit((unsigned char)c) || c == '.' || c == '-';
        lossy |= !plain && c != '=' && c != ' ';
        buffer_append(&name, plain ? &c : "-", 1);
    }
    if (lossy)
        buffer_printf(&name, "-%08lx", crc32(0, (const Bytef *)variant, (uInt)length));
    buffer_printf(&name, "-seed-%" PRIu64, seed);
    const char *copy = name.failed ? NULL : arena_copy(arena, name.data, name.size + 1);
    buffer_free(&name);
    return copy;
}

static Status list_trials(Study *study, Error *error) {
    int count = study->variants.count * study->request.seeds;
    study->trials = arena_take(&study->arena, (size_t)count, sizeof *study->trials);
    if (!study->trials)
        return FAIL_NO_MEMORY(error, "the list of runs");
    study->trial_count = count;
    for (int i = 0; i < count; i++) {
        Trial *trial = &study->trials[i];
        trial->variant = i % study->variants.count;
        trial->seed = study->request.settings.seed + (uint64_t)(i / study->variants.count);
        trial->name = name_trial(study->variants.list[trial->variant].name, trial->seed, &study->arena);
        if (!trial->name)
            return FAIL_NO_MEMORY(error, "the list of runs");
    }
    return SCRAWL_OK;
}

/* `folder` is the trial's own, or NULL. */
static RunRequest run_request(const Study *study, const Trial *trial, const char *folder) {
    RunRequest request = {.settings = study->variants.list[trial->variant].settings,
                          .corpus = study->workloads[trial->variant].corpus,
                          .save = folder != NULL,
                          .folder = folder,
                          .mode = SCRAWL_FOLDER_EITHER,
                          .notes = study->request.notes};
    request.settings.seed = trial->seed;
    request.settings.preset_named = true; /* so a time picks the steps only, and never the model's size */
    if (request.settings.precision == PRECISION_AUTO && !settings_given(&request.settings, "precision"))
        request.settings.precision = PRECISION_FP32; /* auto would differ between variants of two sizes */
    const Team *team = study->request.team;
    if (team && trial->turn >= 0 && request.settings.threads == SETTING_AUTO) {
        char threads[16]; /* as if given, or a resumed run would keep the threads of its last machine */
        snprintf(threads, sizeof threads, "%d", team->threads);
        (void)settings_set(&request.settings, "threads", threads, NULL);
    }
    return request;
}

/* Planning --------------------------------------------------------------------------------------- */

static Status check_settings(const Settings *settings, Error *error) {
    if (settings->time > 0 && settings_given(settings, "steps"))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "`time` would cut runs short of their `steps`, with no final loss to compare; give one "
                    "of the two");
    return settings_check(settings, error);
}

/* Sets each variant's work, and how much text to measure the reach on. */
static Status weigh_variants(Study *study, Error *error) {
    double least_trained = INFINITY;
    int longest_context = 1;
    size_t available = SIZE_MAX;
    for (int i = 0; i < study->variants.count; i++) {
        Workload *workload = &study->workloads[i];
        const Corpus *corpus = workload->corpus;
        Settings settings = study->variants.list[i].settings;
        double time = settings.time;
        settings.time = 0;
        TRY(recipe_resolve(&settings, corpus->training.count, corpus->tokenizer.size, NULL, NULL, error));
        double trained = settings.steps * settings_step_tokens(&settings);
        /* Roughly a character's multiply-adds. */
        double cost = (double)settings.layers * settings.width * (12.0 * settings.width + settings.context);
        workload->work = time > 0 ? time : trained * cost;
        least_trained = fmin(least_trained, trained);
        longest_context = MAX(longest_context, settings.context);
        available = MIN(available, corpus->validation.count - 1);
    }
    study->reach_characters = reach_characters(available, least_trained, longest_context);
    return SCRAWL_OK;
}

static bool holds(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    bool found = path && path_exists(path);
    free(path);
    return found;
}

static bool holds_run(const char *parent, const char *name) {
    char *path = path_join(parent, name);
    RunFolder folder = {0};
    bool found =
        path && run_folder_open(&folder, path, NULL) == SCRAWL_OK && path_exists(folder.paths[RUN_STATE]);
    run_folder_close(&folder);
    free(path);
    return found;
}

static bool holds_work(const char *folder) {
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++)
        found = found || holds(folder, OUTPUTS[i]);
    DIR *listing = opendir(folder);
    for (struct dirent *entry; !found && listing && (entry = readdir(listing));)
        found = strcmp(entry->d_name, "..") != 0 && holds_run(folder, entry->d_name);
    if (listing)
        closedir(listing);
    return found;
}

/* A folder with one of the study's runs is the study's own, so values and seeds may come and go. */
static Status check_folder(const Study *study, const char *folder, Error *error) {
    for (int i = 0; i < study->trial_count; i++)
        if (holds_run(folder, study->trials[i].name))
            return SCRAWL_OK;
    if (holds_work(folder))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "%s holds runs or results that are no part of this comparison; choose another `output`",
                    folder);
    return SCRAWL_OK;
}

/* A later seed can be refused only for what its folder holds. */
static Status check_trial(const Study *study, const Trial *trial, Error *error) {
    const char *parent = study->request.folder;
    if (trial->seed != study->request.settings.seed && !(parent && holds(parent, trial->name)))
        return SCRAWL_OK;
    char *folder = parent ? path_join(parent, trial->name) : NULL;
    if (parent && !folder)
        return FAIL_NO_MEMORY(error, "a path");
    RunRequest request = run_request(study, trial, folder);
    Status status = run_check(&request, error);
    free(folder);
    return blame(&study->variants.list[trial->variant], status, error);
}

static Status check_writable(const char *folder, const char *name, Error *error) {
    char *path = path_join(folder, name);
    if (!path)
        return FAIL_NO_MEMORY(error, "a path");
    AtomicFile file;
    Status status = atomic_file_open(&file, place_of(path), error);
    if (status == SCRAWL_OK)
        atomic_file_discard(&file);
    free(path);
    return status;
}

static Status make_folder(Study *study, Error *error) {
    if (!study->request.folder)
        return run_folder_make_default(study->request.paths[0], &study->folder, error);
    study->folder = strdup(study->request.folder);
    if (!study->folder)
        return FAIL_NO_MEMORY(error, "a path");
    TRY(folder_make(study->folder, error));
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++)
        TRY(check_writable(study->folder, OUTPUTS[i], error));
    return SCRAWL_OK;
}

Status study_plan(const StudyRequest *request, Study *study, Error *error) {
    study->request = *request;
    bool leads = team_leads(request->team);
    if (!leads)
        study->request.folder = NULL;
    TRY(together_check_paths(request->team, request->paths, request->path_count, error));
    Variants *variants = &study->variants;
    TRY(variants_expand(&request->settings, request->vary, request->vary_count, &study->arena, variants,
                        error));
    for (const Variant *variant = variants->list; variant < variants->list + variants->count; variant++)
        TRY(blame(variant, check_settings(&variant->settings, error), error));
    TRY(list_trials(study, error));
    if (study->request.folder)
        TRY(check_folder(study, request->folder, error));
    TRY(study_load_texts(study, error));
    for (int i = 0; i < study->trial_count; i++)
        TRY(check_trial(study, &study->trials[i], error));
    TRY(weigh_variants(study, error));
    return leads ? make_folder(study, error) : SCRAWL_OK;
}

/* Running ---------------------------------------------------------------------------------------- */

/* Long windows may not fit in memory where training did. That is no reason to lose the comparison. */
static void measure_reach(const Study *study, Trial *trial) {
    const Workload *workload = &study->workloads[trial->variant];
    const Tokens *validation = &workload->corpus->validation;
    size_t predictions = (size_t)((double)study->reach_characters * workload->loss_scale);
    Tokens text = tokens_slice(validation, 0, MIN(predictions + 1, validation->count));
    Machine machine;
    Error error;
    Settings settings = trial->run.record.settings;
    settings.precision = PRECISION_FP32; /* as in validation */
    if (machine_for_training(&settings, NULL, &machine, &error) != SCRAWL_OK ||
        reach_measure(trial->run.model, &machine, &text, trial->reach, &error) != SCRAWL_OK)
        note(&study->request.notes, "%s is not measured at every context: %s",
             study->variants.list[trial->variant].name, error.message);
}

/* A report names its folder, which on another rank was a temporary one. */
static Status rewrite_report(const Study *study, const Trial *trial, Error *error) {
    RunFolder folder;
    Status status = run_folder_open(&folder, trial->run.folder, error);
    if (status == SCRAWL_OK)
        status = run_report_write(&trial->run, study->workloads[trial->variant].corpus, NULL,
                                  folder.paths[RUN_REPORT], error);
    run_folder_close(&folder);
    return status;
}

Status study_run_trial(Study *study, Trial *trial, scrawl_progress_callback callback, void *context,
                       Error *error) {
    char *folder = path_join(study->folder, trial->name);
    if (!folder)
        return FAIL_NO_MEMORY(error, "a path");
    RunRequest request = run_request(study, trial, folder);
    request.callback = callback;
    request.callback_context = context;
    Status status = run_train(&request, &trial->run, error);
    free(folder);
    if (status == SCRAWL_OK && trial->measured)
        status = rewrite_report(study, trial, error);
    if (status != SCRAWL_OK && status != SCRAWL_DIVERGED)
        return blame(&study->variants.list[trial->variant], status, error);

    const RunRecord *record = &trial->run.record;
    double loss = status == SCRAWL_OK ? record->progress.val_loss : NAN;
    trial->diverged = status == SCRAWL_DIVERGED || record_ran_away(record);
    trial->loss = loss * study->workloads[trial->variant].loss_scale;
    if (!trial->measured)
        reach_skip(record->settings.context, trial->reach);
    if (!trial->measured && !trial->diverged)
        measure_reach(study, trial);
    trial->measured = trial->complete = true;
    if (trial != study_trial(study, trial->variant, 0)) {
        model_free(trial->run.model);
        trial->run.model = NULL;
    }
    return SCRAWL_OK;
}

void study_free(Study *study) {
    for (int i = 0; i < study->trial_count; i++)
        run_free(&study->trials[i].run);
    for (int i = 0; i < study->variants.count; i++)
        corpus_free(&study->corpora[i]);
    free(study->folder);
    arena_free(&study->arena);
}
