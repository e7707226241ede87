#include "cli/options.h"

#include <string.h>

#include "base/sizes.h"

static const Flag preset_flag = {"preset", 0, "NAME|FILE",
                                 "quick, default, best, classic or a file of 'key = value' lines; other "
                                 "flags override it"};

static const Flag common_flags[] = {
    {"json", 0, NULL, "print the result as one JSON object"},
    {"quiet", 'q', NULL, "show no progress"},
    {"help", 'h', NULL, "show this help"},
    {0},
};

static void add(Options *options, Option option) {
    if (options->count < MAX_OPTIONS)
        options->items[options->count++] = option;
}

static void add_flags(Options *options, const Flag *flags, bool common) {
    for (; flags && flags->name; flags++)
        add(options, (Option){.flag = *flags, .common = common});
}

/* A command's own flag hides a setting of the same name. */
static void add_setting(Options *options, const Setting *row, unsigned group) {
    if (!options_find(options, row->name, strlen(row->name)))
        add(options, (Option){{row->name, 0, row->placeholder, row->help}, row, group, false});
}

void options_list(const Command *command, Options *options) {
    options->count = 0;
    add_flags(options, command->flags, false);
    for (const char *const *name = command->settings; name && *name; name++)
        add_setting(options, setting_find(*name), 0);
    if (command->groups & SCRAWL_GROUP_MODEL)
        add(options, (Option){.flag = preset_flag});
    add_flags(options, common_flags, true);
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        if (row->group & command->groups)
            add_setting(options, row, row->group);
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

const char *group_title(unsigned group) {
    switch (group) {
    case SCRAWL_GROUP_MODEL:
        return "Model";
    case SCRAWL_GROUP_TRAINING:
        return "Training";
    case SCRAWL_GROUP_TEXT:
        return "Text";
    default:
        return "Machine";
    }
}
