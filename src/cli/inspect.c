/* scrawl inspect */
#include <limits.h>

#include "base/file.h"
#include "cli/open.h"
#include "cli/output.h"

static Status run_inspect(Invocation *invocation, Error *error) {
    const char *prompt = flag_value(invocation, "prompt"), *path = flag_value(invocation, "output");
    if (!prompt)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "inspect needs a text for the model to read, as in --prompt 'The fox'");
    scrawl_inspect_options options = {
        .size = sizeof options, .layer = -1, .head = -1, .notes = printed_notes};
    TRY(flag_integer(invocation, "layer", 0, INT_MAX, &options.layer, error));
    TRY(flag_integer(invocation, "head", 0, INT_MAX, &options.head, error));
    char free_name[32];
    for (int number = 1; !path; number++) {
        snprintf(free_name, sizeof free_name, "inspect-%d.html", number);
        path = path_exists(free_name) ? NULL : free_name;
    }
    options.page = path;
    options.subject = invocation->operands[0];
    TRY(open_model(invocation, error));
    scrawl_report *report;
    TRY(scrawl_inspect(invocation->model, prompt, invocation->settings, &options, &report, error));
    if (invocation->json)
        puts(report->json);
    else
        print_safely(stdout, "%swrote %s\n", report->summary, path);
    scrawl_free(report);
    return SCRAWL_OK;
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
    .takes_model = true,
    .run = run_inspect,
};
