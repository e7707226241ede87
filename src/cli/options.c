#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/shell.h"
#include "base/sizes.h"

const Group setting_groups[] = {{SCRAWL_GROUP_MODEL, "Model"},     {SCRAWL_GROUP_TRAINING, "Training"},
                                {SCRAWL_GROUP_TEXT, "Text"},       {SCRAWL_GROUP_SAMPLING, "Sampling"},
                                {SCRAWL_GROUP_MACHINE, "Machine"}, {0}};

static const Flag preset_flag = {"preset", 0, "NAME|FILE",
                                 "quick, default, best, classic or a file of 'key = value' lines; other "
                                 "flags override it"};

static const Flag common_flags[] = {
    {"json", 0, NULL, "print the result as one JSON object"},
    {"quiet", 'q', NULL, "show no progress"},
    {"help", 'h', NULL, "show this help"},
    {0},
};

/* A command's own flag comes first, and so hides a setting of the same name. */
static void add(Options *options, Option option) {
    if (options->count < MAX_OPTIONS && !options_find(options, option.flag.name, strlen(option.flag.name)))
        options->items[options->count++] = option;
}

static void add_flags(Options *options, const Flag *flags, bool common) {
    for (; flags && flags->name; flags++)
        add(options, (Option){.flag = *flags, .common = common});
}

Option option_of_setting(const scrawl_setting *row) {
    char letter = strcmp(row->name, "length") == 0 ? 'n' : '\0';
    return (Option){{row->name, letter, row->placeholder, row->help}, row, row->group, false};
}

void options_list(const Command *command, Options *options) {
    options->count = 0;
    add_flags(options, command->flags, false);
    for (const char *const *name = command->settings; name && *name; name++) {
        Option single = option_of_setting(scrawl_setting_find(*name));
        single.group = 0;
        add(options, single);
    }
    if (command->groups & SCRAWL_GROUP_MODEL)
        add(options, (Option){.flag = preset_flag});
    add_flags(options, common_flags, true);
    const scrawl_setting *row;
    for (const Group *group = setting_groups; group->bit; group++)
        for (int i = 0; (row = scrawl_setting_at(i)); i++)
            if (row->group & group->bit & command->groups)
                add(options, option_of_setting(row));
}

const Option *options_find(const Options *options, const char *name, size_t length) {
    for (int i = 0; i < options->count; i++) {
        const char *candidate = options->items[i].flag.name;
        if (strlen(candidate) == length && memcmp(candidate, name, length) == 0)
            return &options->items[i];
    }
    return NULL;
}

bool option_is_switch(const Option *option) {
    return option->setting && option->setting->type == SCRAWL_SETTING_SWITCH;
}

bool option_takes_path(const Option *option) {
    static const char *const marks[] = {"FILE", "DIR", "PATH", "RUN", "MODEL", ".html"};
    for (size_t i = 0; option->flag.placeholder && i < COUNT_OF(marks); i++)
        if (strstr(option->flag.placeholder, marks[i]))
            return true;
    return false;
}

static bool is_setting(const char *name) {
    return scrawl_setting_find(name) != NULL;
}

HelpText option_help(const Option *option, const scrawl_settings *preset) {
    char value[64] = "";
    if (preset && option->group)
        (void)scrawl_settings_get(preset, option->flag.name, value, sizeof value, NULL);
    Buffer spelled = {0};
    shell_flags(&spelled, option->flag.help, is_setting);
    HelpText help;
    snprintf(help.text, sizeof help.text, value[0] ? "%s [%s]" : "%s%s", buffer_text(&spelled), value);
    buffer_free(&spelled);
    return help;
}
