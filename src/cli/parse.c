/* From the words of a command line to an Invocation. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/number.h"
#include "base/sizes.h"
#include "cli/command.h"
#include "cli/hints.h"
#include "cli/output.h"

/* What getopt_long returns for an operand, and for the long form of the first option. */
enum { OPERAND = 1, FIRST_LONG = 256 };

const char *flag_value(const Invocation *invocation, const char *name) {
    for (int i = invocation->flag_count - 1; i >= 0; i--)
        if (strcmp(invocation->flags[i].option->flag.name, name) == 0)
            return invocation->flags[i].value;
    return NULL;
}

Status flag_integer(const Invocation *invocation, const char *name, int min, int max, int *value,
                    Error *error) {
    const char *text = flag_value(invocation, name);
    if (!text)
        return SCRAWL_OK;
    double number;
    if (!number_parse(text, &number) || number < min || number > max || number != (int)number)
        return FAIL(error, SCRAWL_BAD_USAGE, "--%s takes a whole number from %d to %d, not '%s'", name, min,
                    max, text);
    *value = (int)number;
    return SCRAWL_OK;
}

static void describe_to_getopt(const Options *options, struct option *long_forms, char *short_forms) {
    char *letters = stpcpy(short_forms, "-:"); /* operands in order; no messages of its own */
    for (int i = 0; i < options->count; i++) {
        const Flag *flag = &options->items[i].flag;
        int value = flag->placeholder ? required_argument : no_argument;
        long_forms[i] =
            (struct option){flag->name, option_is_switch(&options->items[i]) ? optional_argument : value,
                            NULL, FIRST_LONG + i};
        if (flag->letter)
            letters += sprintf(letters, "%c%s", flag->letter, flag->placeholder ? ":" : "");
    }
}

/* The option behind a value that getopt_long gave, or NULL. */
static const Option *option_of_code(const Options *options, int code) {
    for (int i = 0; code && i < options->count; i++)
        if (code == FIRST_LONG + i || code == options->items[i].flag.letter)
            return &options->items[i];
    return NULL;
}

static bool is_long_form(const char *word) {
    return strncmp(word, "--", 2) == 0 && word[2];
}

static const Option *option_of_word(const Invocation *invocation, const char *word) {
    return is_long_form(word) ? options_find(&invocation->options, word + 2, strcspn(word + 2, "=")) : NULL;
}

static Status refuse_flag(const Invocation *invocation, const char *word, Error *error) {
    const char *name = word + strspn(word, "-"), *command = invocation->command->name;
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(name, "="), name);
    Nearest nearest = {.typed = typed};
    for (int i = 0; i < invocation->options.count; i++)
        nearest_offer(&nearest, invocation->options.items[i].flag.name);
    const Hint *hint = hint_for_flag(typed, NULL);
    while (hint && !options_find(&invocation->options, hint->ours, strlen(hint->ours)))
        hint = hint_for_flag(typed, hint);
    if (hint && hint->advice)
        return FAIL(error, SCRAWL_BAD_USAGE, "%s has no flag %.200s; %s\nusage: scrawl %s %s", command, word,
                    hint->advice, command, invocation->command->usage);
    if (hint || nearest.best)
        return FAIL(error, SCRAWL_BAD_USAGE, "%s has no flag %.200s; did you mean --%s?", command, word,
                    hint ? hint->ours : nearest.best);
    return FAIL(error, SCRAWL_BAD_USAGE, "%s has no flag %.200s; 'scrawl %s --help' lists them", command,
                word, command);
}

/* `--residual off` and `--lines names` must both work, so the word after a switch is its value only if it is
 * on or off. A word such as "no" may well name a file, and gets a note in case it does not. */
static const char *switch_value(const Option *option, int argc, char **argv) {
    static const char *const answers[] = {"yes", "no", "true", "false", "1", "0"};
    if (optarg)
        return optarg;
    const char *next = optind < argc ? argv[optind] : "";
    if (strcmp(next, "on") == 0 || strcmp(next, "off") == 0)
        return argv[optind++];
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (strcasecmp(next, answers[i]) == 0)
            note(&printed_notes, "--%s takes on|off, so it is on, and '%s' is taken for a file",
                 option->flag.name, next);
    return "on";
}

static Status refuse_missing_value(const Option *option, Error *error) {
    return FAIL(error, SCRAWL_BAD_USAGE, "--%s needs a value: --%s %s", option->flag.name, option->flag.name,
                option->flag.placeholder);
}

static Status take_option(const Option *option, int argc, char **argv, Invocation *invocation, Error *error) {
    const char *value = option_is_switch(option) ? switch_value(option, argc, argv) : optarg ? optarg : "";
    if (value == argv[optind - 1] && option_of_word(invocation, value)) /* as in `-o --resume` */
        return refuse_missing_value(option, error);
    if (!*value && !option->setting && option_takes_path(option))
        return refuse_missing_value(option, error);
    if (!option->flag.placeholder && flag_value(invocation, option->flag.name))
        return SCRAWL_OK;
    invocation->flags[invocation->flag_count++] = (GivenFlag){option, value};
    return SCRAWL_OK;
}

static Status read_words(int argc, char **argv, Invocation *invocation, Error *error) {
    struct option long_forms[MAX_OPTIONS + 1] = {0};
    char short_forms[2 * MAX_OPTIONS + 3];
    describe_to_getopt(&invocation->options, long_forms, short_forms);
    while (optind < argc && !flag_value(invocation, "help")) {
        /* getopt_long would take an abbreviation, which a later flag could make ambiguous. */
        const char *word = argv[optind];
        if (is_long_form(word) && !option_of_word(invocation, word))
            return refuse_flag(invocation, word, error);
        optarg = NULL;
        int code = getopt_long(argc, argv, short_forms, long_forms, NULL);
        if (code == -1)
            break;
        const Option *option = option_of_code(&invocation->options, code == ':' ? optopt : code);
        if (code == OPERAND)
            invocation->operands[invocation->operand_count++] = optarg;
        else if (!option && is_long_form(word))
            return FAIL(error, SCRAWL_BAD_USAGE, "%.*s takes no value", (int)strcspn(word, "="), word);
        else if (!option)
            return refuse_flag(invocation, word, error);
        else if (code == ':')
            return refuse_missing_value(option, error);
        else
            TRY(take_option(option, argc, argv, invocation, error));
    }
    while (optind < argc) /* after "--" */
        invocation->operands[invocation->operand_count++] = argv[optind++];
    return SCRAWL_OK;
}

static Status check_operands(const Command *command, const Invocation *invocation, Error *error) {
    if (invocation->operand_count < command->min_operands)
        return FAIL(error, SCRAWL_BAD_USAGE, "an argument is missing\nusage: scrawl %s %s", command->name,
                    command->usage);
    if (invocation->operand_count <= command->max_operands)
        return SCRAWL_OK;
    bool lacks_prompt =
        options_find(&invocation->options, "prompt", strlen("prompt")) && !flag_value(invocation, "prompt");
    return FAIL(error, SCRAWL_BAD_USAGE, "unexpected argument '%.400s'; %s\nusage: scrawl %s %s",
                invocation->operands[command->max_operands],
                lacks_prompt ? "put --prompt before a text for the model, and the text in quotes"
                             : "put a value with spaces in quotes",
                command->name, command->usage);
}

/* The preset comes first, so that flags override it wherever they stand. */
static Status apply_settings(Invocation *invocation, Error *error) {
    const char *preset = flag_value(invocation, "preset");
    TRY(scrawl_settings_new(preset ? preset : invocation->command->preset, &invocation->settings, error));
    for (const GivenFlag *flag = invocation->flags; flag->option; flag++)
        if (flag->option->setting)
            TRY(scrawl_settings_set(invocation->settings, flag->option->flag.name, flag->value, error));
    return SCRAWL_OK;
}

Status invocation_parse(const Command *command, int argc, char **argv, Invocation *invocation, Error *error) {
    /* A word holds at most one value, and a flag without a value is listed once. */
    *invocation = (Invocation){.command = command,
                               .options = options_of(command),
                               .operands = calloc((size_t)argc, sizeof(char *)),
                               .flags = calloc((size_t)argc + MAX_OPTIONS, sizeof(GivenFlag))};
    if (!invocation->operands || !invocation->flags)
        return FAIL_NO_MEMORY(error, "the command line");
    TRY(read_words(argc, argv, invocation, error));
    if (flag_value(invocation, "help"))
        return SCRAWL_OK;
    TRY(check_operands(command, invocation, error));

    invocation->json = flag_value(invocation, "json") != NULL;
    invocation->quiet = flag_value(invocation, "quiet") != NULL;
    return apply_settings(invocation, error);
}

void invocation_free(Invocation *invocation) {
    free((void *)invocation->operands);
    free(invocation->flags);
    scrawl_settings_free(invocation->settings);
    scrawl_model_free(invocation->model);
}
