#include "base/shell.h"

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
