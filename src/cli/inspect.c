/* scrawl inspect */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/output.h"
#include "inspect/inspect.h"
#include "settings/machine.h"
#include "store/model_file.h"

/* A page may replace a page. It must not replace a model or a text that was named by mistake. */
static Status check_page_path(const char *path, Error *error) {
    const char *ending = strrchr(path, '.');
    struct stat about;
    if (!path[0] || path_is_folder(path))
        return FAIL(error, SCRAWL_BAD_USAGE, "-o needs the name of a file, such as page.html");
    if (ending && (strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0))
        return SCRAWL_OK;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0)
        return FAIL(error, SCRAWL_IO_FAILED,
                    "%.400s exists and is not a page; choose a name that ends in .html", path);
    return SCRAWL_OK;
}

static json_t *heads_json(const Inspection *inspection) {
    json_t *heads = json_array();
    for (int h = 0; h < inspection->head_count; h++) {
        const InspectedHead *head = &inspection->heads[h];
        json_t *item = json_pack("{si si so so so}", "layer", head->layer, "head", head->index, "entropy",
                                 json_finite(head->entropy), "mean_distance", json_finite(head->distance),
                                 "loss_rise", json_finite(head->loss_rise));
        json_add(&heads, NULL, item);
    }
    return heads;
}

static json_t *surprises_json(const Inspection *inspection) {
    json_t *surprises = json_array();
    for (int i = 0; i < inspection->count; i++)
        json_add(&surprises, NULL, json_finite(inspection->characters[i].surprise));
    return surprises;
}

static Status print_summary(const Inspection *inspection, const char *path, bool json, Error *error) {
    if (inspection->cut_note)
        note(&printed_notes, "%s", inspection->cut_note);
    if (inspection->no_heads_note)
        note(&printed_notes, "%s", inspection->no_heads_note);
    if (json)
        return print_json(json_pack("{so si sI so so so}", "page", json_text(path), "characters",
                                    inspection->count, "left_out", (json_int_t)inspection->left_out, "loss",
                                    json_finite(inspection->loss), "surprises", surprises_json(inspection),
                                    "heads", heads_json(inspection)),
                          error);
    Buffer text = {0};
    if (isfinite(inspection->loss))
        buffer_printf(&text, "%d characters, with a loss of %.4f nats\n", inspection->count,
                      inspection->loss);
    if (inspection->head_count) {
        Table table = inspect_head_table(inspection);
        table_write_text(&text, &table);
    }
    print_safely(stdout, "%swrote %s\n", buffer_text(&text), path);
    Status status = text.failed ? FAIL_NO_MEMORY(error, "the table of heads") : SCRAWL_OK;
    buffer_free(&text);
    return status;
}

static Status inspect_to_page(const Invocation *invocation, const InspectRequest *request, const char *path,
                              Arena *arena, Error *error) {
    Inspection inspection;
    TRY(inspect_prompt(request, arena, &inspection, error));
    TRY(folder_make_parent(path, error));
    Buffer page = {0};
    inspect_page_write(&page, invocation->operands[0], &inspection);
    TRY(file_write_buffer(place_of(path), &page, error));
    return print_summary(&inspection, path, invocation->json, error);
}

static Status run_inspect(Invocation *invocation, Error *error) {
    const Settings *asked = invocation->settings;
    Machine machine;
    InspectRequest request = {.machine = &machine,
                              .prompt = flag_value(invocation, "prompt"),
                              .layer = ANY_PLACE,
                              .head = ANY_PLACE};
    if (!request.prompt)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "inspect needs a text for the model to read, as in --prompt 'The fox'");
    TRY(flag_integer(invocation, "layer", 0, INT_MAX, &request.layer, error));
    TRY(flag_integer(invocation, "head", 0, INT_MAX, &request.head, error));
    TRY(machine_for_use(asked, &printed_notes, &machine, error));

    char free_name[32];
    const char *path = flag_value(invocation, "output");
    for (int number = 1; !path; number++) {
        snprintf(free_name, sizeof free_name, "inspect-%d.html", number);
        path = path_exists(free_name) ? NULL : free_name;
    }
    TRY(check_page_path(path, error));

    Model *model;
    TRY(model_file_load(invocation->operands[0], &model, error));
    request.model = model;
    request.context = (settings_given(asked, "context") ? asked : &model->settings)->context;
    Arena arena = {0};
    Status status = inspect_to_page(invocation, &request, path, &arena, error);
    arena_free(&arena);
    model_free(model);
    return status;
}

static const Flag FLAGS[] = {
    {"prompt", 'p', "TEXT", "the text for the model to read"},
    {"output", 'o', "PAGE.html", "the page to write; by default the first free inspect-N.html"},
    {"layer", 0, "N", "the layer of the head that is shown step by step, from 0"},
    {"head", 0, "N", "that head, from 0; by default the one that the loss misses most"},
    {0},
};

const Command inspect_command = {
    .name = "inspect",
    .usage = "MODEL --prompt TEXT [-o PAGE.html] [FLAGS]",
    .summary = "show what a model attends to and expects in a prompt",
    .description = "Writes a page with each character's surprise and predictions, the attention map of every "
                   "head, what the loss becomes without that head, and one head's arithmetic step by step.\n"
                   "Of a prompt longer than the model's context the end is shown, with a note. --context "
                   "shows more, unless the model has learned positions or --mixer sgu.",
    .example =
        "scrawl inspect runs/book --prompt 'The fox saw the crow, and the crow saw the fox.' -o fox.html",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAGS,
    .groups = SCRAWL_GROUP_MACHINE,
    .settings = (const char *const[]){"context", NULL},
    .run = run_inspect,
};
