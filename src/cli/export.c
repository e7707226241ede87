#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/open.h"
#include "cli/output.h"

/* The program that loads a format, or NULL for an unknown one. */
static const char *loader_of(const char *format) {
    return strcmp(format, "hf") == 0     ? "transformers"
           : strcmp(format, "gguf") == 0 ? "llama.cpp"
           : strcmp(format, "peft") == 0 ? "peft"
                                         : NULL;
}

static Status run(Invocation *invocation, Error *error) {
    const char *format = flag_value(invocation, "format"), *path = flag_value(invocation, "output");
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (!format && extension && strcasecmp(extension, ".gguf") == 0)
        format = "gguf";
    if (!format || !loader_of(format))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "export needs --format hf (a folder for transformers), --format gguf (a file for "
                    "llama.cpp) or --format peft (a LoRA run's adapters alone)");
    if (!path)
        return FAIL(error, SCRAWL_BAD_USAGE, "export needs -o PATH, the folder or file to write");
    TRY(open_model(invocation, error));
    scrawl_export_options options = {sizeof options, flag_value(invocation, "force") != NULL, printed_notes,
                                     flag_value(invocation, "type")};
    TRY(scrawl_export(invocation->model, format, path, &options, error));
    const char *name;
    TRY(scrawl_export_architecture(invocation->model, &name, error));
    if (invocation->json)
        return print_json(
            json_pack("{ss ss so}", "format", format, "architecture", name, "path", json_text(path)), error);
    print_safely(stdout, "wrote %s: a %s %s for %s\n", path, name,
                 strcmp(format, "peft") == 0 ? "adapter" : "model", loader_of(format));
    return SCRAWL_OK;
}

static const Flag FLAGS[] = {
    {"format", 0, "hf|gguf|peft",
     "for transformers, llama.cpp or peft; a PATH that ends in .gguf needs none"},
    {"type", 0, "f32|f16|q8_0", "of the matrices in a GGUF file; f32 unless given"},
    {"output", 'o', "PATH", "the folder or file to write"},
    {"force", 0, NULL, "replace files that are in the way"},
    {0},
};

const Command export_command = {
    .name = "export",
    .usage = "MODEL --format hf|gguf|peft -o PATH",
    .summary = "write a model for transformers, llama.cpp or peft",
    .description =
        "Writes the classic shape as GPT-2, the default shape as Llama (with QK-norm, as Qwen3), and a "
        "fine-tuned model as what it came from. hf and gguf merge a LoRA run's adapters into the weights; "
        "peft writes the adapters alone. A model that no architecture can express exactly is refused, "
        "with the settings to change; `scrawl info MODEL` tells beforehand.",
    .example = "scrawl export runs/fables-1 --format hf -o fables-hf\n"
               "scrawl export runs/fables-1 -o fables.gguf --type q8_0",
    .takes_model = true,
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAGS,
    .run = run,
};
