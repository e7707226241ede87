#include "settings/presets.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/nearest.h"
#include "base/sizes.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_LINE_BYTES = 4096 };

#define SPACES " \t"

typedef struct {
    const char *name, *text;
} Preset;

static const Preset built_in[] = {
#include "presets.inc"
};

const char *scrawl_preset_at(int index) {
    return index >= 0 && (size_t)index < COUNT_OF(built_in) ? built_in[index].name : NULL;
}

static const Preset *find_built_in(const char *name) {
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(built_in[i].name, name) == 0)
            return &built_in[i];
    return NULL;
}

static Status refuse_name(const char *name, Error *error) {
    Nearest nearest = {.typed = name};
    Buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        nearest_offer(&nearest, built_in[i].name);
        buffer_printf(&names, "%s%s", i ? ", " : "", built_in[i].name);
    }
    error_set(error, SCRAWL_BAD_USAGE, "no preset is named '%.400s'; %s %s%s", name,
              nearest.best ? "did you mean" : "choose from",
              nearest.best ? nearest.best : buffer_text(&names), nearest.best ? "?" : "");
    buffer_free(&names);
    return SCRAWL_BAD_USAGE;
}

static char *trim(char *text) {
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACES, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static void drop_comment(char *line) {
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#'))
        if (mark == line || strchr(SPACES, mark[-1])) {
            *mark = '\0';
            return;
        }
}

/* While a file is read, the keys that it has set count as given. */
static Status apply_key(const char *key, const char *value, Settings *settings, Error *error) {
    if (strcmp(key, "preset") != 0) {
        const Setting *row;
        TRY(setting_require(key, SCRAWL_GROUP_ALL, &row, error));
        if (settings_given(settings, key))
            return FAIL(error, SCRAWL_BAD_USAGE, "%s is set twice; keep one of the lines", key);
        return settings_set(settings, key, value, error);
    }
    if (memchr(settings->origins, FROM_CALLER, sizeof settings->origins) || settings->preset_named)
        return FAIL(error, SCRAWL_BAD_USAGE, "'preset = NAME' must come before every other key");
    return find_built_in(value) ? presets_load(value, settings, error) : refuse_name(value, error);
}

static Status apply_line(const char *start, size_t length, Settings *settings, Error *error) {
    char line[MAX_LINE_BYTES];
    if (length >= sizeof line || memchr(start, '\0', length))
        return FAIL(error, SCRAWL_BAD_USAGE, "this is no preset, which is UTF-8 with lines of 'key = value'");
    memcpy(line, start, length);
    line[length] = '\0';
    drop_comment(line);
    char *key = trim(line), *equals = strchr(key, '=');
    if (!*key)
        return SCRAWL_OK;
    if (!equals)
        return FAIL(error, SCRAWL_BAD_USAGE, "expected 'key = value', not '%.80s'", key);
    *equals = '\0';
    return apply_key(trim(key), trim(equals + 1), settings, error);
}

Status presets_parse(const char *text, size_t size, const char *origin, Settings *settings, Error *error) {
    Settings read;
    settings_defaults(&read);
    size_t start = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (size_t number = 1; start < size; number++) {
        size_t end = start;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        Error cause;
        if (apply_line(text + start, end - start, &read, &cause) != SCRAWL_OK)
            return FAIL(error, SCRAWL_BAD_USAGE, "%s, line %zu: %s", origin, number, cause.message);
        start = end + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
    }
    for (int i = 0; setting_at(i); i++)
        read.origins[i] = read.origins[i] == FROM_CALLER ? FROM_FILE : FROM_PRESET;
    read.preset_named = true;
    *settings = read;
    return SCRAWL_OK;
}

Status presets_load(const char *name_or_path, Settings *settings, Error *error) {
    const char *name = name_or_path ? name_or_path : "default";
    const Preset *preset = find_built_in(name);
    if (preset) {
        TRY(presets_parse(preset->text, strlen(preset->text), name, settings, error));
        memset(settings->origins, FROM_PRESET, sizeof settings->origins);
        snprintf(settings->preset, sizeof settings->preset, "%s", name);
        settings->preset_named = name_or_path != NULL;
        return SCRAWL_OK;
    }
    if (!strpbrk(name, "./") && !path_exists(name))
        return refuse_name(name, error);
    Buffer content = {0};
    TRY(file_read(place_of(name), MAX_FILE_BYTES, &content, error));
    Status status = presets_parse(buffer_text(&content), content.size, name, settings, error);
    buffer_free(&content);
    return status;
}

/* Counts the flags that lead from `base` to `settings`, and appends them unless `command` is NULL.
 * A given value needs its flag even where it equals the preset's, which a run is free to adapt. */
static int write_differences(const Settings *base, const Settings *settings, Buffer *command) {
    int count = 0;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        bool needed = settings_given(settings, row->name) || !setting_equal(row, base, settings);
        if (!needed || strcmp(row->name, "time") == 0)
            continue;
        count++;
        if (command)
            setting_write_flag(row, settings, command);
    }
    return count;
}

void presets_write_flags(const Settings *settings, Buffer *command) {
    Settings base, nearest;
    settings_defaults(&nearest);
    const char *name = "classic";
    int fewest = INT_MAX;
    for (int i = 0; scrawl_preset_at(i); i++) {
        if (presets_load(scrawl_preset_at(i), &base, NULL) != SCRAWL_OK)
            continue;
        int count = write_differences(&base, settings, NULL);
        if (count < fewest) {
            fewest = count;
            nearest = base;
            name = scrawl_preset_at(i);
        }
    }
    buffer_printf(command, " --preset %s", name);
    write_differences(&nearest, settings, command);
}
