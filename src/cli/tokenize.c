/* scrawl tokenize */
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "cli/open.h"
#include "cli/output.h"

/* One word with a slash or an extension was more likely meant as a path than as a text. */
static bool looks_like_path(const char *text) {
    const char *dot = strrchr(text, '.');
    return !strpbrk(text, " \n") && (strchr(text, '/') || (dot && dot > text && dot[1]));
}

static Status tokenize_typed(const scrawl_model *model, const char *text, int32_t **ids, size_t *count,
                             Error *error) {
    if (looks_like_path(text))
        note(&printed_notes, "there is no file %s, so that is taken as the text itself",
             printable(text).text);
    TRY(scrawl_tokenize(model, text, NULL, 0, count, error));
    if (!(*ids = calloc(*count + 1, sizeof **ids)))
        return FAIL_NO_MEMORY(error, "the ids");
    return scrawl_tokenize(model, text, *ids, *count, count, error);
}

/* Quotes show its spaces. Part of a character is shown as bytes. */
static Status print_token(const scrawl_model *model, int32_t id, Error *error) {
    char bytes[sizeof(Printable)] = "";
    size_t size = 0;
    if (id >= 0)
        TRY(scrawl_detokenize(model, &id, 1, bytes, sizeof bytes - 1, &size, error));
    if (id < 0)
        printf("%d\tunknown\n", id);
    else
        printf("%d\t\"%s\"\n", id, size && !bytes[0] ? "\\x00" : printable(bytes).text);
    return SCRAWL_OK;
}

static Status print_ids(const Invocation *invocation, const int32_t *ids, size_t count, Error *error) {
    if (invocation->json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_add(&list, NULL, json_integer(ids[i]));
        return print_json(json_pack("{sI so}", "tokens", (json_int_t)count, "ids", list), error);
    }
    for (size_t i = 0; i < count && !ferror(stdout); i++)
        TRY(print_token(invocation->model, ids[i], error));
    return flush_output(error);
}

static Status run_tokenize(Invocation *invocation, Error *error) {
    TRY(open_model(invocation, error));
    const char *text = invocation->operands[1];
    bool is_file = strcmp(text, "-") == 0 || path_exists(text);
    int32_t *ids = NULL;
    size_t count;
    Status status = is_file ? scrawl_tokenize_files(invocation->model, &text, 1, invocation->settings,
                                                    &printed_notes, &ids, &count, error)
                            : tokenize_typed(invocation->model, text, &ids, &count, error);
    if (status == SCRAWL_OK)
        status = print_ids(invocation, ids, count, error);
    (is_file ? scrawl_free : free)(ids);
    return status;
}

const Command tokenize_command = {
    .name = "tokenize",
    .usage = "MODEL TEXT [FLAGS]",
    .summary = "show the tokens that a model makes of a text",
    .description =
        "Prints each token on a line: its id, a tab, and its text in quotes. TEXT is a file, a folder, "
        "or - for standard input; anything else is taken as the text itself.\n"
        "No start or end token is added, and a text that spells a special token stays text.",
    .example = "scrawl tokenize runs/book 'The fox saw the crow.'\n"
               "scrawl tokenize runs/book sequel.txt | wc -l",
    .min_operands = 2,
    .max_operands = 2,
    .settings = (const char *const[]){"encoding", NULL},
    .takes_model = true,
    .run = run_tokenize,
};
