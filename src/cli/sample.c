/* scrawl sample */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "cli/command.h"
#include "cli/sample_printer.h"

/* From the clock and the process, and short enough to retype. */
static uint32_t fresh_seed(void) {
    return (uint32_t)random_bits((uint64_t)getpid(), (uint64_t)(clock_seconds() * 1e9));
}

/* One sample in a file or pipe is exactly the prompt and the new characters. */
static SamplePrinter choose_layout(const Invocation *invocation, bool lines) {
    bool several = scrawl_settings_number(invocation->settings, "count") > 1;
    bool terminal = isatty(STDOUT_FILENO);
    return (SamplePrinter){
        .terminal = terminal,
        .end_lines = terminal || lines || several || flag_value(invocation, "interactive"),
        .separator = lines ? "" : "-----\n",
    };
}

static Status continue_prompt(scrawl_sampler *sampler, const char *prompt, SamplePrinter *printer,
                              Error *error) {
    printer->between = false;
    Status status = scrawl_sample_stream(sampler, prompt, sample_printer_write, printer, error);
    if (status == SCRAWL_STOPPED)
        *error = printer->failure;
    return status == SCRAWL_OK ? flush_output(error) : error->status;
}

/* Reads a line without its end. Returns its length, or -1 at the end of the input or on a failure. */
static ssize_t read_line(char **line, size_t *capacity, bool typed) {
    if (typed)
        fputs("> ", stderr);
    ssize_t length = getline(line, capacity, stdin);
    if (length < 0 && typed)
        fputc('\n', stderr);
    while (length > 0 && ((*line)[length - 1] == '\n' || (*line)[length - 1] == '\r'))
        (*line)[--length] = '\0';
    return length;
}

/* A line that the model cannot read is reported, and the next one is taken. Where the lines come from a
 * file, nobody can retype it, so the command fails at the end. */
static Status continue_lines(scrawl_sampler *sampler, bool quiet, SamplePrinter *printer, Error *error) {
    bool typed = isatty(STDIN_FILENO);
    if (typed && !quiet)
        fputs("Type the start of a text, and press Enter. Ctrl-D ends.\n", stderr);
    char *line = NULL;
    size_t capacity = 0, refused = 0;
    Status status = SCRAWL_OK;
    for (ssize_t length; status == SCRAWL_OK && (length = read_line(&line, &capacity, typed)) >= 0;) {
        status = strlen(line) < (size_t)length
                     ? FAIL(error, SCRAWL_BAD_INPUT, "a prompt cannot hold a NUL byte; give lines of UTF-8")
                     : continue_prompt(sampler, line, printer, error);
        if (status == SCRAWL_BAD_INPUT) {
            print_message("scrawl", error->message);
            refused++;
            status = SCRAWL_OK;
        }
    }
    if (status == SCRAWL_OK && !feof(stdin))
        status = FAIL(error, SCRAWL_IO_FAILED, "cannot read standard input: %s", strerror(errno));
    free(line);
    if (status == SCRAWL_OK && refused > 0 && !typed)
        return FAIL(error, SCRAWL_BAD_INPUT, "%zu of the lines could not be continued", refused);
    return status;
}

static Status write_samples(const Invocation *invocation, scrawl_sampler *sampler, bool lines, Error *error) {
    char fresh[16];
    snprintf(fresh, sizeof fresh, "%lu", (unsigned long)fresh_seed());
    const char *seed = flag_value(invocation, "seed") ? flag_value(invocation, "seed") : fresh;
    TRY(scrawl_sampler_set(sampler, "seed", seed, error));
    if (flag_value(invocation, "stop"))
        TRY(scrawl_sampler_set(sampler, "stop", flag_value(invocation, "stop"), error));

    SamplePrinter printer = choose_layout(invocation, lines);
    if (invocation->json && !(printer.samples = json_array()))
        return FAIL_NO_MEMORY(error, "the samples");
    Status status = flag_value(invocation, "interactive")
                        ? continue_lines(sampler, invocation->quiet, &printer, error)
                        : continue_prompt(sampler, flag_value(invocation, "prompt"), &printer, error);
    if (status == SCRAWL_OK && invocation->json)
        status = print_json(json_pack("{sO ss}", "samples", printer.samples, "seed", seed), error);
    json_decref(printer.samples);
    buffer_free(&printer.held);
    return status;
}

static Status run_sample(Invocation *invocation, Error *error) {
    if (flag_value(invocation, "interactive") && flag_value(invocation, "prompt"))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--interactive reads its prompts from standard input; drop --prompt");
    scrawl_model *model;
    TRY(scrawl_model_load(invocation->operands[0], &model, error));
    scrawl_sampler *sampler;
    Status status = scrawl_sampler_new(model, invocation->settings, &printed_notes, &sampler, error);
    bool lines = scrawl_settings_number(scrawl_model_settings(model), "lines") == 1;
    if (status == SCRAWL_OK)
        status = write_samples(invocation, sampler, lines, error);
    scrawl_sampler_free(sampler);
    scrawl_model_free(model);
    return status;
}

static const Flag flags[] = {
    {"prompt", 'p', "TEXT", "the start of the text"},
    {"stop", 0, "TEXT", "end a sample once it has written this"}, /* the setting, at any length */
    {"seed", 0, "S", "repeat a sample; without it each one differs"},
    {"interactive", 'i', NULL, "continue each line of standard input"},
    {0},
};

const Command sample_command = {
    .name = "sample",
    .usage = "MODEL [--prompt TEXT] [-n CHARS] [FLAGS]",
    .summary = "write new text with a model",
    .description = "Prints the prompt, and then new characters as the model chooses them. MODEL is a run's "
                   "folder or a model file. A sample may be longer than the model's context. A model trained "
                   "with --lines writes one whole line for each sample.",
    .example = "scrawl sample runs/book --prompt \"Once\" -n 300\nscrawl sample runs/names --count 20",
    .min_operands = 1,
    .max_operands = 1,
    .flags = flags,
    .groups = SCRAWL_GROUP_SAMPLING | SCRAWL_GROUP_MACHINE,
    .run = run_sample,
};
