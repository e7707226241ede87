/* All the flags of a command in one list: its own, the common ones, and its settings. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

typedef struct {
    Flag flag;
    const scrawl_setting *setting; /* NULL for a flag that is none */
    unsigned group;                /* under which help lists it; 0 among the command's own flags */
    bool common;                   /* every command has it */
} Option;

enum { MAX_OPTIONS = 96 };

typedef struct {
    Option items[MAX_OPTIONS];
    int count;
} Options;

void options_list(const Command *command, Options *options);

/* The flag that the first `length` bytes of `name` spell, or NULL. */
const Option *options_find(const Options *options, const char *name, size_t length);

/* An on|off setting: given bare, it means on. */
bool option_is_switch(const Option *option);

bool option_takes_path(const Option *option);

/* A row of the table as an option, listed under its group. */
Option option_of_setting(const scrawl_setting *row);

typedef struct {
    char text[256];
} HelpText;

/* The option's help with settings spelled as flags. If `preset` is not NULL, a setting that is listed under
 * its group gets its value there, in brackets. */
HelpText option_help(const Option *option, const scrawl_settings *preset);

typedef struct {
    unsigned bit;
    const char *title;
} Group;

/* In the order of help; ends with {0}. */
extern const Group setting_groups[];

#endif
