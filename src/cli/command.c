#include "cli/command.h"

#include <string.h>

#include "base/nearest.h"
#include "base/number.h"
#include "base/sizes.h"

/* In the order of help. */
static const Command *const commands[] = {
    &train_command,   //
    &sample_command,  //
    &eval_command,    //
    &compare_command, //
    &inspect_command, //
    &export_command,  //
    &info_command,    //
    &bench_command,   //
    &help_command,    //
};

const Command *command_at(int index) {
    return index >= 0 && (size_t)index < COUNT_OF(commands) ? commands[index] : NULL;
}

Status command_find(const char *name, const Command **command, Error *error) {
    Nearest nearest = {.typed = name};
    for (int i = 0; (*command = command_at(i)); i++) {
        if (strcmp((*command)->name, name) == 0)
            return SCRAWL_OK;
        nearest_offer(&nearest, (*command)->name);
    }
    if (nearest.best)
        return FAIL(error, SCRAWL_BAD_USAGE, "unknown command '%s'; did you mean %s?", name, nearest.best);
    return FAIL(error, SCRAWL_BAD_USAGE, "unknown command '%.400s'; 'scrawl --help' lists them", name);
}

const char *flag_value_at(const Invocation *invocation, const char *name, int index) {
    for (int i = 0; i < invocation->flag_count; i++)
        if (strcmp(invocation->flags[i].name, name) == 0 && index-- == 0)
            return invocation->flags[i].value;
    return NULL;
}

const char *flag_value(const Invocation *invocation, const char *name) {
    for (int i = invocation->flag_count - 1; i >= 0; i--)
        if (strcmp(invocation->flags[i].name, name) == 0)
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
