#include "scrawl/compare.h"

#include <stdlib.h>
#include <string.h>

#include "api/require.h"
#include "compare/rounds.h"
#include "settings/presets.h"

Status scrawl_study_new(const Settings *settings, const Notes *notes, Study **study, Error *error) {
    REQUIRE(study, error);
    *study = NULL;
    StudyRequest request = {.seeds = 3, .notes = notes ? *notes : (Notes){0}};
    if (settings)
        request.settings = *settings;
    else
        TRY(presets_load("quick", &request.settings, error));
    if (!(*study = calloc(1, sizeof **study)))
        return FAIL_NO_MEMORY(error, "a study");
    (*study)->request = request;
    return SCRAWL_OK;
}

void scrawl_study_free(Study *study) {
    study_free(study);
}

static Status check_unstarted(const Study *study, Error *error) {
    REQUIRE(study, error);
    if (study->started)
        return FAIL(error, SCRAWL_BAD_USAGE, "this study has been started; create another to continue it");
    return SCRAWL_OK;
}

Status scrawl_study_add_text(Study *study, const char *path, Error *error) {
    TRY(check_unstarted(study, error));
    REQUIRE(path, error);
    TextSource text = {.path = arena_copy(&study->arena, path, strlen(path) + 1)};
    buffer_append(&study->texts, &text, text.path ? sizeof text : 0);
    study->request.texts = (const TextSource *)(void *)study->texts.data;
    study->request.text_count = (int)(study->texts.size / sizeof text);
    return text.path && !study->texts.failed ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the names of the texts");
}

Status scrawl_study_vary(Study *study, const char *values, Error *error) {
    TRY(check_unstarted(study, error));
    REQUIRE(values, error);
    values = arena_copy(&study->arena, values, strlen(values) + 1);
    buffer_append(&study->vary, (const void *)&values, values ? sizeof values : 0);
    study->request.vary = (const char *const *)(void *)study->vary.data;
    study->request.vary_count = (int)(study->vary.size / sizeof values);
    return values && !study->vary.failed ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the variants");
}

Status scrawl_study_set_seeds(Study *study, int seeds, Error *error) {
    TRY(check_unstarted(study, error));
    if (seeds < 1 || seeds > SCRAWL_MAX_SEEDS)
        return FAIL(error, SCRAWL_BAD_USAGE, "`seeds` goes from 1 to %d, and not %d", SCRAWL_MAX_SEEDS,
                    seeds);
    study->request.seeds = seeds;
    return SCRAWL_OK;
}

Status scrawl_study_set_folder(Study *study, const char *folder, Error *error) {
    TRY(check_unstarted(study, error));
    study->request.folder = folder ? arena_copy(&study->arena, folder, strlen(folder) + 1) : NULL;
    return folder && !study->request.folder ? FAIL_NO_MEMORY(error, "a path") : SCRAWL_OK;
}

Status scrawl_study_set_team(Study *study, scrawl_team *team, Error *error) {
    TRY(check_unstarted(study, error));
    study->request.team = team;
    return SCRAWL_OK;
}

Status scrawl_study_run(Study *study, scrawl_study_callback callback, void *context, Error *error) {
    TRY(check_unstarted(study, error));
    if (!study->texts.size)
        return FAIL(error, SCRAWL_BAD_USAGE, "a study needs a text; add one with scrawl_study_add_text");
    if (!study->vary.size)
        TRY(scrawl_study_vary(study, "pos=learned,sinusoidal", error));
    study->started = true;
    study->request.callback = callback;
    study->request.callback_context = context;
    return rounds_conduct(study, error ? error : &(Error){0});
}

const char *scrawl_study_folder(const Study *study) {
    return study ? study->folder : NULL;
}

const char *scrawl_study_json(const Study *study) {
    return study ? study->results.json.data : NULL;
}

const char *scrawl_study_summary(const Study *study) {
    return study ? study->results.summary.data : NULL;
}
