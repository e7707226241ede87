#include "scrawl/inspect.h"

#include <stdlib.h>
#include <string.h>

#include "api/require.h"
#include "inspect/inspect.h"

struct scrawl_inspection {
    InspectRequest request;
    Arena strings;
    Results results;
};

Status scrawl_inspection_new(const Settings *settings, const Notes *notes, scrawl_inspection **inspection,
                             Error *error) {
    REQUIRE(inspection, error);
    if (!(*inspection = calloc(1, sizeof **inspection)))
        return FAIL_NO_MEMORY(error, "an inspection");
    (*inspection)->request = (InspectRequest){.settings = settings ? *settings : (Settings){0},
                                              .layer = ANY_PLACE,
                                              .head = ANY_PLACE,
                                              .notes = notes ? *notes : (Notes){0}};
    return SCRAWL_OK;
}

void scrawl_inspection_free(scrawl_inspection *inspection) {
    if (!inspection)
        return;
    results_free(&inspection->results);
    arena_free(&inspection->strings);
    free(inspection);
}

Status scrawl_inspection_set_page(scrawl_inspection *inspection, const char *path, const char *subject,
                                  Error *error) {
    REQUIRE(inspection, error);
    REQUIRE(path, error);
    REQUIRE(subject, error);
    InspectRequest *request = &inspection->request;
    request->subject = arena_copy(&inspection->strings, subject, strlen(subject) + 1);
    request->page = request->subject ? arena_copy(&inspection->strings, path, strlen(path) + 1) : NULL;
    return request->page ? SCRAWL_OK : FAIL_NO_MEMORY(error, "a file's name");
}

Status scrawl_inspection_set_head(scrawl_inspection *inspection, int layer, int head, Error *error) {
    REQUIRE(inspection, error);
    if (layer < ANY_PLACE || head < ANY_PLACE)
        return FAIL(error, SCRAWL_BAD_USAGE, "`layer` and `head` count from 0; give -1 for any");
    inspection->request.layer = layer;
    inspection->request.head = head;
    return SCRAWL_OK;
}

Status scrawl_inspection_run(scrawl_inspection *inspection, const Model *model, const char *prompt,
                             Error *error) {
    REQUIRE(inspection, error);
    results_free(&inspection->results);
    REQUIRE(model, error);
    REQUIRE(prompt, error);
    inspection->request.model = model;
    inspection->request.prompt = prompt;
    return inspect_and_report(&inspection->request, &inspection->results, error);
}

const char *scrawl_inspection_json(const scrawl_inspection *inspection) {
    return inspection ? inspection->results.json.data : NULL;
}

const char *scrawl_inspection_summary(const scrawl_inspection *inspection) {
    return inspection ? inspection->results.summary.data : NULL;
}
