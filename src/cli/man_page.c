/* scrawl(1), in the man macros of roff. */
#include "cli/help.h"
#include "cli/options.h"

/* Prints text so that roff takes none of it as a request or as typography. `newline` stands for \n. */
static void print_roff(const char *text, const char *newline) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (*at == '\n')
            fputs(at[1] ? newline : "", stdout);
        else if (*at == '\'')
            fputs("\\(aq", stdout);
        else if (*at == '\\')
            fputs("\\e", stdout);
        else if (*at == '-')
            fputs("\\-", stdout);
        else
            putchar(*at);
    }
}

static void print_flag(const Option *option, const scrawl_settings *preset) {
    const Flag *flag = &option->flag;
    fputs(".TP\n\\fB", stdout);
    if (flag->letter)
        printf("\\-%c\\fR, \\fB", flag->letter);
    fputs("\\-\\-", stdout);
    print_roff(flag->name, "");
    fputs("\\fR", stdout);
    if (flag->placeholder) {
        fputs(" \\fI", stdout);
        print_roff(flag->placeholder, "");
        fputs("\\fR", stdout);
    }
    putchar('\n');
    print_roff(option_help(option, preset).text, "");
    putchar('\n');
}

static void print_command(const Command *command) {
    printf(".SS %s\n.B scrawl %s\n", command->name, command->name);
    print_roff(command->usage, "");
    fputs("\n.PP\n", stdout);
    print_roff(command->description, "\n.PP\n");
    putchar('\n');
    Options options;
    options_list(command, &options);
    for (int i = 0; i < options.count; i++)
        if (!options.items[i].group && !options.items[i].common)
            print_flag(&options.items[i], NULL);
    const char *lead = ".PP\nSettings:";
    for (const Group *group = setting_groups; group->bit; group++)
        if (command->groups & group->bit) {
            printf("%s %s", lead, group->title);
            lead = ",";
        }
    printf("%s.PP\nExample:\n.RS\n.nf\n", command->groups ? ".\n" : "");
    print_roff(command->example, "\n");
    fputs("\n.fi\n.RE\n", stdout);
}

static void print_settings(void) {
    puts(".SH SETTINGS\nA preset gives each setting a value, and flags override it in any order.\n"
         "An on|off setting without a value means on.\n"
         "The values in brackets are those of the preset \\fBdefault\\fR.");
    scrawl_settings *preset;
    (void)scrawl_settings_new(NULL, &preset, NULL); /* without memory, no values are shown */
    for (const Group *group = setting_groups; group->bit; group++) {
        printf(".SS %s\n", group->title);
        for (int i = 0; scrawl_setting_at(i); i++) {
            Option option = option_of_setting(scrawl_setting_at(i));
            if (option.group == group->bit)
                print_flag(&option, preset);
        }
    }
    scrawl_settings_free(preset);
}

void print_man_page(void) {
    puts(".TH SCRAWL 1 \"\" \"scrawl " SCRAWL_VERSION "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME");
    fputs("scrawl \\- ", stdout);
    print_roff(PROGRAM_SUMMARY, "");
    puts("\n.SH SYNOPSIS\n.B scrawl\n.I COMMAND\n[\\fIFLAGS\\fR]\n.br\n.B scrawl \\-\\-version\n"
         ".SH DESCRIPTION\n"
         "scrawl learns to write like a text, one character at a time.\n"
         "Training leaves a folder, called a run; MODEL is a run or a model file.\n"
         "TEXT is a file, a folder, a .gz, a pipe, or \\- for standard input.\n"
         "Results go to standard output, and progress and messages to standard error.\n"
         "Every command takes these flags:");
    Options options;
    options_list(&help_command, &options);
    for (int i = 0; i < options.count; i++)
        if (options.items[i].common)
            print_flag(&options.items[i], NULL);
    puts(".SH COMMANDS");
    for (int i = 0; command_at(i); i++)
        print_command(command_at(i));
    print_settings();
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B SCRAWL_ISA\ngeneric, avx2, avx512 or neon: forces a set of kernels.\n"
         ".TP\n.B OMP_NUM_THREADS\nlimits the default number of threads.\n"
         ".SH EXIT STATUS\n"
         "0 done; 1 failed; 2 wrong usage; 130 or 143 stopped by SIGINT or SIGTERM.");
}
