#include <string.h>

#include "cli/command.h"
#include "cli/output.h"

static Status run(Invocation *invocation, Error *error) {
    const char *format = flag_value(invocation, "format"), *path = flag_value(invocation, "output");
    if (!format || (strcmp(format, "hf") != 0 && strcmp(format, "gguf") != 0))
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "export needs --format hf (a folder for transformers) or --format gguf (a file for llama.cpp)");
    if (!path)
        return FAIL(error, SCRAWL_BAD_USAGE, "export needs -o PATH, the folder or file to write");
    TRY(scrawl_model_load(invocation->operands[0], &invocation->model, error));
    scrawl_export_options options = {sizeof options, flag_value(invocation, "force") != NULL, printed_notes};
    const char *name;
    TRY(scrawl_export_architecture(invocation->model, &name, error));
    TRY(scrawl_export(invocation->model, format, path, &options, error));
    if (invocation->json)
        return print_json(
            json_pack("{ss ss so}", "format", format, "architecture", name, "path", json_text(path)), error);
    print_safely(stdout, "wrote %s: a %s model for %s\n", path, name,
                 strcmp(format, "hf") == 0 ? "transformers" : "llama.cpp");
    return SCRAWL_OK;
}

static const Flag FLAGS[] = {
    {"format", 0, "hf|gguf", "a folder for transformers, or a file for llama.cpp"},
    {"output", 'o', "PATH", "the folder or file to write"},
    {"force", 0, NULL, "replace files that are in the way"},
    {0},
};

const Command export_command = {
    .name = "export",
    .usage = "MODEL --format hf|gguf -o PATH",
    .summary = "write a model for transformers or llama.cpp",
    .description =
        "Writes the classic shape as GPT-2 and the default shape as Llama, with the same weights and "
        "one token a character. A model that neither architecture can express exactly is refused, "
        "with the settings to change; `scrawl info MODEL` tells beforehand.",
    .example = "scrawl export runs/fables-1 --format hf -o fables-hf\n"
               "scrawl export runs/fables-1 --format gguf -o fables.gguf",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAGS,
    .run = run,
};
