#include "api/machine.h"

Status machine_for_use(const Settings *asked, const Notes *notes, Machine *machine, Error *error) {
    Settings settings;
    settings_defaults(&settings);
    if (asked)
        settings_override(&settings, asked, GROUP_MACHINE);
    return model_choose_machine(&settings, notes, machine, error);
}
