/* The program's descriptions of itself, all made from the commands and the settings table. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/command.h"

#define PROGRAM_SUMMARY "train and fine-tune small transformers on a CPU"

void print_overview(FILE *stream);
Status print_command_help(const Command *command, Error *error);
Status print_man_page(Error *error);
Status print_settings_page(Error *error);
void print_bash_completion(void);
void print_zsh_completion(void);

/* Prints `text`, with each character that has an entry in `escapes` replaced by that. */
typedef const char *const Escapes[256];
void print_escaped(const char *text, Escapes escapes);

typedef struct {
    char text[256];
} HelpText;

/* The option's help with settings spelled as flags. If `preset` is not NULL, a setting that is listed under
 * its group gets its value there, in brackets. */
HelpText option_help(const Option *option, const scrawl_settings *preset);

#endif
