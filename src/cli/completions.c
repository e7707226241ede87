/* Completion scripts for bash and zsh. */
#include <string.h>

#include "cli/help.h"

static bool is_preset(const Option *option) {
    return strcmp(option->flag.name, "preset") == 0;
}

static bool has_words(const Option *option) {
    return is_preset(option) || (option->flag.placeholder && strchr(option->flag.placeholder, '|'));
}

/* The values that a flag can take, with spaces between them. */
static void print_words(const Option *option) {
    for (int i = 0; is_preset(option) && scrawl_preset_at(i); i++)
        printf("%s%s", i ? " " : "", scrawl_preset_at(i));
    if (!is_preset(option))
        print_escaped(option->flag.placeholder, (Escapes){['|'] = " "});
}

static void print_command_names(void) {
    for (int i = 0; commands[i]; i++)
        printf("%s%s", i ? " " : "", commands[i]->name);
}

/* With no candidates bash completes file names, as `complete -o default` asks. */
static void print_bash_values(const Option *option) {
    const Flag *flag = &option->flag;
    if (!flag->placeholder || (option_takes_path(option) && !has_words(option)))
        return;
    printf("        --%s", flag->name);
    if (flag->letter)
        printf(" | -%c", flag->letter);
    if (!has_words(option)) {
        puts(") compopt +o default 2>/dev/null; return ;;");
        return;
    }
    fputs(") words='", stdout);
    print_words(option);
    puts("' ;;");
}

static void print_bash_command(const Command *command) {
    Options options = options_of(command);
    printf("    %s)\n        flags='", command->name);
    for (int i = 0; i < options.count; i++)
        printf("%s--%s", i ? " " : "", options.items[i].flag.name);
    puts("'\n        case $previous in");
    for (int i = 0; i < options.count; i++)
        print_bash_values(&options.items[i]);
    if (command == &help_command)
        puts("        help) words=$commands ;;");
    puts("        esac\n        ;;");
}

void print_bash_completion(void) {
    fputs("# bash completion for scrawl, printed by `scrawl help --bash`\n"
          "_scrawl() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local flags='' words='' word commands='",
          stdout);
    print_command_names();
    puts("'\n"
         "    COMPREPLY=()\n"
         "    [[ $current == = ]] && current=''\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case ${COMP_WORDS[1]} in");
    for (int i = 0; commands[i]; i++)
        print_bash_command(commands[i]);
    puts("    esac\n"
         "    ((COMP_CWORD == 1)) && words=$commands flags='--help --version'\n"
         "    [[ $current == -* ]] && words=$flags\n"
         "    for word in $words; do\n"
         "        [[ $word == \"$current\"* ]] && COMPREPLY+=(\"$word\")\n"
         "    done\n"
         "    return 0\n"
         "}\n"
         "complete -o default -F _scrawl scrawl");
}

/* Text within single quotes, and within a specification of _arguments or _describe. */
static Escapes zsh_text = {['['] = "\\[", [']'] = "\\]", [':'] = "\\:", ['\\'] = "\\\\", ['\''] = "'\\''"};

/* '*--name=[help]:PLACEHOLDER:action', where * allows repeats, and :: makes the value optional. */
static void print_zsh_option(const Option *option) {
    const Flag *flag = &option->flag;
    const char *long_value = flag->placeholder ? "=" : "", *short_value = flag->placeholder ? "+" : "";
    if (flag->letter)
        printf(" \\\n            '*'{-%c%s,--%s%s}'[", flag->letter, short_value, flag->name, long_value);
    else
        printf(" \\\n            '*--%s%s[", flag->name, long_value);
    print_escaped(option_help(option, NULL).text, zsh_text);
    if (!flag->placeholder) {
        fputs("]'", stdout);
        return;
    }
    fputs(option_is_switch(option) ? "]::" : "]:", stdout);
    print_escaped(flag->placeholder, zsh_text);
    if (has_words(option)) {
        fputs(is_preset(option) ? ":{compadd " : ":(", stdout);
        print_words(option);
        fputs(is_preset(option) ? " || _files}'" : ")'", stdout);
    } else {
        fputs(option_takes_path(option) ? ":_files'" : ": '", stdout);
    }
}

static void print_zsh_command(const Command *command) {
    Options options = options_of(command);
    printf("    %s)\n        _arguments -S", command->name);
    for (int i = 0; i < options.count; i++)
        print_zsh_option(&options.items[i]);
    if (command == &help_command) {
        fputs(" \\\n            ':command:(", stdout);
        print_command_names();
        fputs(")'", stdout);
    } else if (command->max_operands > 0) {
        fputs(" \\\n            '*:file:_files'", stdout);
    }
    puts("\n        ;;");
}

void print_zsh_completion(void) {
    puts("#compdef scrawl\n"
         "# zsh completion for scrawl, printed by `scrawl help --zsh`\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a names=(");
    for (int i = 0; commands[i]; i++) {
        printf("        '%s:", commands[i]->name);
        print_escaped(commands[i]->summary, zsh_text);
        puts("'");
    }
    puts("    )\n"
         "    _describe command names\n"
         "else\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "    case $words[1] in");
    for (int i = 0; commands[i]; i++)
        print_zsh_command(commands[i]);
    puts("    esac\nfi");
}
