/* Commands that a user can paste into a POSIX shell. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/buffer.h"

/* Appends a space and then `word`, quoted if the shell would otherwise change it. */
void shell_word(Buffer *command, const char *word);

/* The same for a path, which gets "./" before it if it would be taken for a flag. */
void shell_path(Buffer *command, const char *path);

#endif
