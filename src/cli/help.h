/* The program's descriptions of itself, all made from the commands and the settings table. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/command.h"

#define PROGRAM_SUMMARY "train character-level transformers on a CPU"

void print_overview(FILE *stream);
void print_command_help(const Command *command);
void print_man_page(void);
Status print_settings_page(Error *error);
void print_bash_completion(void);
void print_zsh_completion(void);

#endif
