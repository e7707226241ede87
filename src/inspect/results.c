/* An inspection as a page, as JSON and as a summary. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/json.h"
#include "base/printable.h"
#include "inspect/inspect.h"
#include "report/table.h"

/* A page may replace a page. It must not replace a model or a text that was named by mistake. */
static Status check_page_path(const char *path, Error *error) {
    const char *ending = strrchr(path, '.');
    struct stat about;
    if (!path[0] || path_is_folder(path))
        return FAIL(error, SCRAWL_BAD_USAGE, "`output` needs the name of a file, such as page.html");
    if (ending && (strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0))
        return SCRAWL_OK;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0)
        return FAIL(error, SCRAWL_IO_FAILED, "%s exists and is not a page; choose a name that ends in .html",
                    printable(path).text);
    return SCRAWL_OK;
}

static json_t *json_of_inspection(const Inspection *inspection, const char *page) {
    json_t *surprises = json_array(), *counted = json_array(), *heads = json_array();
    for (int i = 0; i < inspection->count; i++)
        json_add(&surprises, NULL, json_finite(inspection->tokens[i].surprise));
    json_t *labels = json_array();
    for (int i = 0; i < inspection->count; i++)
        json_add(&labels, NULL, json_text(inspection->tokens[i].label));
    for (int i = 0; inspection->has_counts && i < inspection->count; i++)
        json_add(&counted, NULL, json_finite(inspection->tokens[i].counted_surprise));
    for (int h = 0; h < inspection->head_count; h++) {
        const InspectedHead *head = &inspection->heads[h];
        json_add(&heads, NULL,
                 json_pack("{si si so so so}", "layer", head->layer, "head", head->index, "entropy",
                           json_finite(head->entropy), "mean_distance", json_finite(head->distance),
                           "loss_rise", json_finite(head->loss_rise)));
    }
    return json_pack("{so sI si sI so so so so so}", "page", page ? json_text(page) : json_null(),
                     "characters", (json_int_t)inspection->characters, "tokens", inspection->count,
                     "left_out", (json_int_t)inspection->left_out, "loss", json_finite(inspection->loss),
                     "labels", labels, "surprises", surprises, "count_surprises", counted, "heads", heads);
}

static Status report(const InspectRequest *request, const Inspection *inspection, Buffer *json,
                     Buffer *summary, Error *error) {
    if (request->page) {
        TRY(folder_make_parent(request->page, error));
        Buffer page = {0};
        inspect_page_write(&page, request->subject, inspection);
        TRY(file_write_buffer(place_of(request->page), &page, error));
    }
    for (int i = 0; i < inspection->note_count; i++)
        note(&request->notes, "%s", inspection->notes[i]);
    json_write(json, json_of_inspection(inspection, request->page), JSON_INDENT(2));
    if (isfinite(inspection->loss))
        buffer_printf(summary, "%zu characters, with a loss of %.4f nats\n", inspection->characters,
                      inspection->loss);
    if (inspection->head_count)
        table_write_text(summary, inspect_head_table(inspection));
    return json->failed || summary->failed ? FAIL_NO_MEMORY(error, "the results") : SCRAWL_OK;
}

Status inspect_and_report(const InspectRequest *request, Buffer *json, Buffer *summary, Error *error) {
    if (request->page)
        TRY(check_page_path(request->page, error));
    Arena arena = {0};
    Inspection inspection;
    Status status = inspect_prompt(request, &arena, &inspection, error);
    if (status == SCRAWL_OK)
        status = report(request, &inspection, json, summary, error);
    arena_free(&arena);
    return status;
}
