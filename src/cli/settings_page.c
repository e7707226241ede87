/* The reference of settings in Markdown, which is docs/settings.md. */
#include "cli/help.h"
#include "cli/options.h"

static Status print_row(const scrawl_setting *row, Error *error) {
    Option option = option_of_setting(row);
    printf("| `--%s ", row->name);
    for (const char *at = row->placeholder; *at; at++)
        printf("%s%c", *at == '|' ? "\\" : "", *at);
    printf("` | %s |", option_help(&option, NULL).text);
    for (int i = 0; scrawl_preset_at(i); i++) {
        scrawl_settings *preset;
        TRY(scrawl_settings_new(scrawl_preset_at(i), &preset, error));
        char value[64] = "";
        (void)scrawl_settings_get(preset, row->name, value, sizeof value, NULL);
        scrawl_settings_free(preset);
        printf(" %s |", value);
    }
    putchar('\n');
    return SCRAWL_OK;
}

Status print_settings_page(Error *error) {
    puts("# Settings\n\n"
         "Every setting, with its value in each built-in preset, as `scrawl help --settings` prints them.\n"
         "The library uses the same names without the dashes, and so do preset files, for all but sampling.\n"
         "N is a whole number, and X a decimal such as 0.5 or 3e-4. A bare TIME is in seconds.\n"
         "The [manual](manual.md#settings) says which combinations are refused.");
    for (const Group *group = setting_groups; group->bit; group++) {
        printf("\n## %s\n\n| flag | meaning |", group->title);
        for (int i = 0; scrawl_preset_at(i); i++)
            printf(" %s |", scrawl_preset_at(i));
        fputs("\n| --- | --- |", stdout);
        for (int i = 0; scrawl_preset_at(i); i++)
            fputs(" --- |", stdout);
        putchar('\n');
        for (int i = 0; scrawl_setting_at(i); i++)
            if (scrawl_setting_at(i)->group == group->bit)
                TRY(print_row(scrawl_setting_at(i), error));
    }
    return SCRAWL_OK;
}
