/* scrawl sample --interactive */
#ifndef CLI_SAMPLE_INTERACTIVE_H
#define CLI_SAMPLE_INTERACTIVE_H

#include "cli/command.h"
#include "cli/sample_printer.h"

/* Answers each line of standard input. A line that cannot be answered is reported, and the next one is taken.
 * Where the lines come from a file, nobody can retype it, so the command fails at the end. */
Status answer_lines(const Invocation *invocation, scrawl_sampler *sampler, SamplePrinter *printer,
                    Error *error);

#endif
