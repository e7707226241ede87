/* Commands for a user to paste into a POSIX shell. */
#ifndef TRAIN_COMMAND_H
#define TRAIN_COMMAND_H

#include "train/record.h"

/* Appends a space and one word, quoted if it needs to be. */
void command_add_word(Buffer *command, const char *word);

/* The same for a path, which gets "./" before it if it would be taken for a flag. */
void command_add_path(Buffer *command, const char *path);

/* Appends the `scrawl train` command that gives a run's bits again: the nearest preset, and the flags
 * that differ from it. It has no -o. */
void command_reproduce(const RunRecord *record, Buffer *command);

#endif
