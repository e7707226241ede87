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

void shell_flags(Buffer *text, const char *message, bool (*is_flag)(const char *name)) {
    for (const char *open, *close; (open = strchr(message, '`')) && (close = strchr(open + 1, '`'));) {
        char name[40];
        int length = (int)strcspn(open + 1, "=`");
        const char *value = open + 1 + length;
        snprintf(name, sizeof name, "%.*s", length, open + 1);
        bool known = is_flag(name);
        buffer_append(text, message, (size_t)(open - message) + !known);
        message = known ? close + 1 : open + 1;
        if (known)
            buffer_printf(text, strcmp(name, "output") == 0 ? "-%.1s" : "--%s", name);
        if (known && value < close)
            buffer_printf(text, " %.*s", (int)(close - value - 1), value + 1);
    }
    buffer_puts(text, message);
}
