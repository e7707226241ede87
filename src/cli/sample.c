/* scrawl sample */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/printable.h"
#include "base/random.h"
#include "cli/command.h"
#include "cli/output.h"

/* Often enough to look continuous, without a system call for each character. */
#define FLUSH_SECONDS 0.02

/* Shows samples as they are written, or gathers them for --json. */
typedef struct {
    json_t *samples;       /* an array that takes the samples; NULL prints them */
    bool terminal;         /* escape control characters; elsewhere the bytes go out unchanged */
    bool end_lines;        /* end each sample with a newline */
    const char *separator; /* a line between two samples, or "" */

    Buffer held;  /* the sample so far for JSON; on a terminal, the start of a character */
    bool between; /* a sample has ended, and the next has not begun */
    bool after_newline;
    double flushed_at;
    Error failure; /* why the printer asked to stop */
} SamplePrinter;

static Status gather(SamplePrinter *printer, const char *piece, size_t size, Error *error) {
    Buffer *held = &printer->held;
    if (piece)
        buffer_append(held, piece, size);
    if (held->failed ||
        (!piece && json_array_append_new(printer->samples, json_bytes(buffer_text(held), held->size))))
        return FAIL_NO_MEMORY(error, "the samples");
    if (!piece)
        buffer_free(held);
    return SCRAWL_OK;
}

/* Whether the text stops within a UTF-8 character, as that of a model of bytes can. A first byte
 * 110xxxxx promises one more byte, 1110xxxx two and 11110xxx three; those look like 10xxxxxx. */
static bool stops_within_character(const Buffer *text) {
    for (size_t tail = 0; tail < 3 && tail < text->size; tail++) {
        unsigned char byte = (unsigned char)text->data[text->size - 1 - tail];
        if ((byte & 0xC0) != 0x80)
            return tail < (size_t)(byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    }
    return false;
}

static Status show_on_terminal(Buffer *held, const char *piece, size_t size, Error *error) {
    if (piece)
        buffer_append(held, piece, size);
    if (piece && stops_within_character(held))
        return SCRAWL_OK;
    Buffer safe = {0};
    printable_append(&safe, buffer_text(held), held->size);
    fputs(buffer_text(&safe), stdout);
    bool failed = held->failed || safe.failed;
    buffer_free(&safe);
    buffer_free(held);
    return failed ? FAIL_NO_MEMORY(error, "the sample") : SCRAWL_OK;
}

static Status show(SamplePrinter *printer, const char *piece, size_t size, Error *error) {
    if (printer->between)
        fputs(printer->separator, stdout);
    printer->between = !piece;
    if (printer->terminal)
        TRY(show_on_terminal(&printer->held, piece, size, error));
    else if (piece)
        fwrite(piece, 1, size, stdout);
    if (!piece && printer->end_lines && !printer->after_newline)
        putchar('\n');
    printer->after_newline = piece && piece[size - 1] == '\n';

    double now = clock_seconds();
    if (now - printer->flushed_at < FLUSH_SECONDS)
        return SCRAWL_OK;
    printer->flushed_at = now;
    return flush_output(error);
}

static int take_piece(void *context, const char *piece, size_t size) {
    SamplePrinter *printer = context;
    return (printer->samples ? gather : show)(printer, piece, size, &printer->failure) != SCRAWL_OK;
}

/* From the clock and the process, and short enough to retype. */
static uint32_t fresh_seed(void) {
    return (uint32_t)random_bits((uint64_t)getpid(), (uint64_t)(clock_seconds() * 1e9));
}

static Status continue_prompt(scrawl_sampler *sampler, const char *prompt, SamplePrinter *printer,
                              Error *error) {
    printer->between = false;
    Status status = scrawl_sample_stream(sampler, prompt, take_piece, printer, error);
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

static Status write_samples(const Invocation *invocation, scrawl_sampler *sampler, Error *error) {
    char fresh[16];
    snprintf(fresh, sizeof fresh, "%lu", (unsigned long)fresh_seed());
    const char *seed = flag_value(invocation, "seed") ? flag_value(invocation, "seed") : fresh;
    TRY(scrawl_sampler_set(sampler, "seed", seed, error));
    if (flag_value(invocation, "stop"))
        TRY(scrawl_sampler_set(sampler, "stop", flag_value(invocation, "stop"), error));

    /* One sample in a file or pipe is exactly the prompt and the new characters. */
    bool lines = scrawl_settings_number(scrawl_model_settings(invocation->model), "lines") == 1;
    bool several = scrawl_settings_number(invocation->settings, "count") > 1;
    bool terminal = isatty(STDOUT_FILENO), interactive = flag_value(invocation, "interactive");
    SamplePrinter printer = {.terminal = terminal,
                             .end_lines = terminal || lines || several || interactive,
                             .separator = lines ? "" : "-----\n"};
    if (invocation->json && !(printer.samples = json_array()))
        return FAIL_NO_MEMORY(error, "the samples");
    Status status = interactive ? continue_lines(sampler, invocation->quiet, &printer, error)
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
    TRY(scrawl_model_load(invocation->operands[0], &invocation->model, error));
    scrawl_sampler *sampler;
    TRY(scrawl_sampler_new(invocation->model, invocation->settings, &printed_notes, &sampler, error));
    Status status = write_samples(invocation, sampler, error);
    scrawl_sampler_free(sampler);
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
