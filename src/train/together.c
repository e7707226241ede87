#include "train/together.h"

#include <stdio.h>
#include <string.h>

#include "model/model.h"
#include "train/schedule.h"

Status together_match_settings(Team *team, const Settings *settings, Error *error) {
    const Setting *row;
    for (int i = 0; team_size(team) > 1 && (row = setting_at(i)); i++) {
        /* Rules may change a value that is not given. The validation text is matched by its content. */
        char fact[200];
        snprintf(fact, sizeof fact, "--%s %.100s%s", row->name,
                 strcmp(row->name, "val") == 0 ? "FILE" : setting_format(row, settings).text,
                 settings_given(settings, row->name) ? ""
                 : settings->preset_named            ? " from its preset"
                                                     : " by default");
        TRY(team_match(team, fact, SAME_COMMAND, error));
    }
    return SCRAWL_OK;
}

Status together_check_paths(const Team *team, const char *const *paths, int path_count, Error *error) {
    for (int i = 0; team_size(team) > 1 && i < path_count; i++)
        if (strcmp(paths[i], "-") == 0 || strcmp(paths[i], "/dev/stdin") == 0)
            return FAIL(error, SCRAWL_BAD_USAGE,
                        "only rank 0 has standard input; put the text in a file that every rank can read");
    return SCRAWL_OK;
}

Status together_match_text(Team *team, const Corpus *corpus, Error *error) {
    char fact[200];
    snprintf(fact, sizeof fact, "a text of %zu + %zu characters with checksum %08x", corpus->training.count,
             corpus->validation.count, corpus->checksum);
    return team_match(team, fact, "copy the same text to every machine", error);
}

/* A matter of the CPU and the shape, never of a timing. */
static bool trains_faster_in_bf16(const Settings *settings, const Machine *machine) {
    enum { NARROWEST = 64, FEWEST_ROWS = 768 }; /* the smallest that were measured */
    return machine->fast_bf16 && !machine->blas && settings->width >= NARROWEST &&
           schedule_step_tokens(settings) >= FEWEST_ROWS;
}

Status together_choose_machine(Team *team, const Settings *settings, const Notes *notes, Machine *machine,
                               Error *error) {
    Settings shared = *settings;
    if (team && shared.threads == SETTING_AUTO)
        shared.threads = team->threads;
    TRY(team_agree(team, model_choose_machine(&shared, notes, machine, error), error));
    machine->team = team;
    if (settings->precision == PRECISION_AUTO)
        machine->bf16 = trains_faster_in_bf16(settings, machine);

    int own = 0;
    while (kernels_available(own) != machine->kernels)
        own++;
    int common = -(int)team_largest(team, -own);
    bool fp32 = team_any(team, !machine->bf16);
    machine->kernels = kernels_available(common);
    if (common < own || (fp32 && machine->bf16))
        note(notes, "the ranks' CPUs differ, so all use the %s kernels, in fp32",
             kernels_name(machine->kernels));
    machine->bf16 = !fp32;
    return team_match(team, kernels_name(machine->kernels), "use machines of one architecture", error);
}
