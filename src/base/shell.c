#include "base/shell.h"

#include <stdio.h>
#include <string.h>

void shell_word(Buffer *command, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    if (*word && *word != '=' && !word[strspn(word, plain)]) {
        buffer_printf(command, " %s", word);
        return;
    }
    buffer_puts(command, " '");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_puts(command, "'\\''");
        else
            buffer_append(command, word, 1);
    }
    buffer_puts(command, "'");
}

void shell_path(Buffer *command, const char *path) {
    Buffer word = {0};
    buffer_printf(&word, "%s%s", path[0] == '-' && path[1] ? "./" : "", path);
    shell_word(command, buffer_text(&word));
    command->failed |= word.failed;
    buffer_free(&word);
}

static bool starts_word(const char *message, const char *at) {
    return at == message || strchr(" \n(", at[-1]);
}

static bool ends_word(const char *after) {
    after += strspn(after, ".,;:?)");
    return !*after || strchr(" \n", *after);
}

void shell_flags(Buffer *text, const char *message, bool (*is_flag)(const char *name)) {
    const char *copied = message;
    for (const char *open = message; (open = strpbrk(open, "`'")); open++) {
        const char *close = strchr(open + 1, *open);
        if (!starts_word(message, open) || !close || !ends_word(close + 1))
            continue;
        char name[40];
        const char *value = open + 1 + strcspn(open + 1, "=`");
        snprintf(name, sizeof name, "%.*s", (int)(value - open - 1), open + 1);
        if (*open == '`' && is_flag(name)) {
            buffer_append(text, copied, (size_t)(open - copied));
            buffer_printf(text, strcmp(name, "output") == 0 ? "-%.1s" : "--%s", name);
            if (value < close)
                buffer_printf(text, " %.*s", (int)(close - value - 1), value + 1);
            copied = close + 1;
        }
        open = close;
    }
    buffer_puts(text, copied);
}
