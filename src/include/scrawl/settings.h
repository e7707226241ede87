/* Settings: every choice that shapes a model or a run, by the names of the program's flags.
 * `scrawl train --help` lists them. */
#ifndef SCRAWL_SETTINGS_H
#define SCRAWL_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

#include "status.h"

typedef struct scrawl_settings scrawl_settings;

/* Each setting belongs to one group. They are bits, so that they make sets. */
enum {
    SCRAWL_GROUP_MODEL = 1,
    SCRAWL_GROUP_TRAINING = 2,
    SCRAWL_GROUP_TEXT = 4,
    SCRAWL_GROUP_MACHINE = 8,
    SCRAWL_GROUP_ALL = 15
};

/* New settings from a preset: "quick", "default", "best", "classic", the path of a preset file, or
 * NULL for "default". The caller frees them; functions that take settings copy what they need.
 * Errors: SCRAWL_BAD_USAGE for an unknown preset or a bad line, SCRAWL_IO_FAILED, SCRAWL_NO_MEMORY. */
SCRAWL_API scrawl_status scrawl_settings_new(const char *preset, scrawl_settings **settings,
                                             scrawl_error *error);

/* NULL is allowed. */
SCRAWL_API void scrawl_settings_free(scrawl_settings *settings);

/* Sets one value as its flag would: ("layers", "6"), ("time", "5m"), ("lines", "on"). Numbers have a
 * decimal point under any locale. Combinations are checked where the settings are used.
 * Errors: SCRAWL_BAD_USAGE for an unknown name or a value out of range, which changes nothing. */
SCRAWL_API scrawl_status scrawl_settings_set(scrawl_settings *settings, const char *name, const char *value,
                                             scrawl_error *error);

/* Writes one value into the caller's `size` bytes, as text that scrawl_settings_set reads back
 * exactly. Errors: SCRAWL_BAD_USAGE for an unknown name or too few bytes; 1024 are always enough. */
SCRAWL_API scrawl_status scrawl_settings_get(const scrawl_settings *settings, const char *name, char *value,
                                             size_t size, scrawl_error *error);

/* A number, or 1 and 0 for on and off. NaN for auto, for other kinds of value and for an unknown name. */
SCRAWL_API double scrawl_settings_number(const scrawl_settings *settings, const char *name);

/* Whether the value was set by the caller or by a preset file, so that no rule adapts it to the text. */
SCRAWL_API bool scrawl_settings_given(const scrawl_settings *settings, const char *name);

#endif
