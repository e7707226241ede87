/* From the words of a command line to an Invocation. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "cli/command.h"

/* argv[0] is the command's name. Stops at --help, which flag_value then shows. Call it once in a
 * process, and invocation_free afterwards, whatever the result. */
Status invocation_parse(const Command *command, int argc, char **argv, Invocation *invocation, Error *error);

void invocation_free(Invocation *invocation);

#endif
