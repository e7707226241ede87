/* All the flags of a command in one list: its own, the common ones, and its settings. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"
#include "settings/settings.h"

typedef struct {
    Flag flag;
    const Setting *setting; /* NULL for a flag that is none */
    unsigned group;         /* under which help lists it; 0 among the command's own flags */
    bool common;            /* every command has it */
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

/* "Model", "Training", "Text" or "Machine". */
const char *group_title(unsigned group);

#endif
