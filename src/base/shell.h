/* Commands that a user can paste into a POSIX shell. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/buffer.h"

/* Appends a space and then `word`, quoted if the shell would otherwise change it. */
void shell_word(Buffer *command, const char *word);

/* The same for a path, which gets "./" before it if it would be taken for a flag. */
void shell_path(Buffer *command, const char *path);

/* Appends a message of the library, with each `name` or `name=value` spelled as --name or --name value, if
 * `is_flag` knows the name. `output` becomes -o. So that a user's text stays as it is, backquotes count only
 * around whole words, and not within 'quotes'. */
void shell_flags(Buffer *text, const char *message, bool (*is_flag)(const char *name));

#endif
