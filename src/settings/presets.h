/* Presets: `key = value` files of settings. Those in models/ are compiled in.
 *
 * A line that starts with # is a comment, and so is the rest of a line from a # that follows a
 * space. What a file leaves out is as in `classic`, unless its first key is `preset = NAME`. */
#ifndef SETTINGS_PRESETS_H
#define SETTINGS_PRESETS_H

#include "settings/settings.h"

/* Replaces all of `settings` by a built-in preset, or else by the file of that name. NULL stands for
 * `default`, and leaves preset_named false. Only the values of a file count as given. A failure changes
 * nothing. */
Status presets_load(const char *name_or_path, Settings *settings, Error *error);

/* The same for `size` bytes of a preset file. `origin` names them in messages. */
Status presets_parse(const char *text, size_t size, const char *origin, Settings *settings, Error *error);

/* Appends " --preset NAME --flag value ...": the flags that give `train` these settings, from the
 * built-in preset that needs the fewest. `time` is left out, since a run turns it into steps. */
void presets_write_flags(const Settings *settings, Buffer *command);

#endif
