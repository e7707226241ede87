#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/sizes.h"
#include "cli/command.h"
#include "cli/output.h"
#include "interop/export.h"
#include "scrawl.h"
#include "store/model_file.h"

#define LABEL "%-19s "

enum { SHOWN_CHARACTERS = 120 };

static json_t *available_kernels(void) {
    json_t *names = json_array();
    for (int i = 0; kernels_available(i); i++)
        json_add(&names, NULL, json_string(kernels_name(kernels_available(i))));
    return names;
}

static Status describe_machine(const Invocation *invocation, Error *error) {
    Machine machine;
    TRY(machine_for_use(invocation->settings, &printed_notes, &machine, error));
    char cpu[128], blas[256];
    machine_describe_cpu(cpu, sizeof cpu);
    machine_describe_blas(blas, sizeof blas);
    bool bf16 = kernels_have(machine.kernels, PRECISION_BF16);
    if (invocation->json)
        return print_json(json_pack("{ss so ss so sb so si sI}", "version", SCRAWL_VERSION, "cpu",
                                    json_text(cpu), "kernels", kernels_name(machine.kernels),
                                    "available_kernels", available_kernels(), "bf16", bf16, "blas",
                                    json_text(blas), "threads", machine.threads, "memory_bytes",
                                    (json_int_t)memory_limit()),
                          error);
    printf(LABEL "%s\n", "scrawl", SCRAWL_VERSION);
    print_safely(stdout, LABEL "%s\n", "CPU", cpu);
    printf(LABEL "%s (available:", "kernels", kernels_name(machine.kernels));
    for (int i = 0; kernels_available(i); i++)
        printf(" %s", kernels_name(kernels_available(i)));
    printf(")\n" LABEL "%s\n", "bf16", bf16 ? "in hardware" : "no");
    print_safely(stdout, LABEL "%s\n", "BLAS", blas);
    printf(LABEL "%d\n", "threads", machine.threads);
    printf(LABEL "%.1f GB\n", "memory", (double)memory_limit() / 1e9);
    return SCRAWL_OK;
}

/* A number or a truth value where the setting is one; otherwise its text, as for "auto". */
static json_t *setting_json(const Setting *row, const Settings *settings) {
    SettingText value = setting_format(row, settings);
    if (row->type == SCRAWL_SETTING_SWITCH)
        return json_boolean(strcmp(value.text, "on") == 0);
    json_t *number = row->type == SCRAWL_SETTING_TEXT ? NULL : json_loads(value.text, JSON_DECODE_ANY, NULL);
    return number ? number : json_text(value.text);
}

/* A string for each character, or a number for each byte. */
static json_t *vocabulary_json(const Tokenizer *tokenizer) {
    json_t *symbols = json_array();
    for (int id = 0; id < tokenizer->size; id++) {
        char text[TOKEN_MAX_BYTES];
        size_t size = (size_t)tokenizer_decode(tokenizer, id, text);
        json_add(&symbols, NULL,
                 tokenizer_is_bytes(tokenizer) ? json_integer(tokenizer->symbols[id])
                                               : json_stringn(text, size));
    }
    return symbols;
}

/* `refusal` is NULL for a model that exports as `architecture`. */
static Status print_model_json(const Model *model, const char *architecture, const char *refusal,
                               Error *error) {
    json_t *settings = json_object();
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        json_add(&settings, row->name, setting_json(row, &model->settings));
    return print_json(json_pack("{sI si so ss? ss? so so}", "parameters",
                                (json_int_t)parameters_total(model->parameters), "vocab_size",
                                model->tokenizer.size, "exports",
                                refusal ? json_array() : json_pack("[ss]", "hf", "gguf"), "architecture",
                                refusal ? NULL : architecture, "export_refusal", refusal, "settings",
                                settings, "vocabulary", vocabulary_json(&model->tokenizer)),
                      error);
}

static void print_vocabulary(const Tokenizer *tokenizer) {
    printf(LABEL "%d %s: ", "vocabulary", tokenizer->size,
           tokenizer_is_bytes(tokenizer) ? "bytes" : "characters");
    for (int id = 0; id < MIN(tokenizer->size, SHOWN_CHARACTERS); id++) {
        char text[TOKEN_MAX_BYTES + 1] = {0};
        tokenizer_decode(tokenizer, id, text);
        printf("%s", text[0] ? printable(text).text : "\\x00");
    }
    puts(tokenizer->size > SHOWN_CHARACTERS ? " ..." : "");
}

static void print_model(const Model *model, const char *architecture, const char *refusal) {
    printf(LABEL "%zu\n", "parameters", parameters_total(model->parameters));
    print_vocabulary(&model->tokenizer);
    if (refusal)
        printf(LABEL "none: %s\n", "exports", refusal);
    else
        printf(LABEL "hf and gguf, as %s\n", "exports", architecture);
    unsigned group = 0;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        SettingText value = setting_format(row, &model->settings);
        if (row->group != group)
            putchar('\n');
        group = row->group;
        if (value.text[0])
            printf(LABEL "%s\n", row->name, printable(value.text).text);
    }
}

static Status describe_model(const Invocation *invocation, const Model *model, Error *error) {
    Architecture architecture;
    Error reason;
    Status exportable = export_architecture(&model->settings, &architecture, &reason);
    if (exportable == SCRAWL_NO_MEMORY)
        return FAIL(error, exportable, "%s", reason.message);
    const char *refusal = exportable == SCRAWL_OK ? NULL : reason.message;
    if (invocation->json)
        return print_model_json(model, architecture_name(architecture), refusal, error);
    print_model(model, architecture_name(architecture), refusal);
    return SCRAWL_OK;
}

static Status run(Invocation *invocation, Error *error) {
    if (invocation->operand_count == 0)
        return describe_machine(invocation, error);
    Model *model;
    TRY(model_file_load(invocation->operands[0], &model, error));
    Status status = describe_model(invocation, model, error);
    model_free(model);
    return status;
}

const Command info_command = {
    .name = "info",
    .usage = "[MODEL]",
    .summary = "describe a model, or this machine",
    .description =
        "With a model, checks its file and shows its size, its characters, the exports that are open "
        "to it and every setting that it was trained with.\n"
        "Alone, shows the CPU, the kernels, the BLAS build and the threads that a run would use.",
    .example = "scrawl info runs/fables-1\n"
               "scrawl info",
    .max_operands = 1,
    .groups = SCRAWL_GROUP_MACHINE,
    .run = run,
};
