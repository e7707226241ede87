#include "autograd/tape.h"

#include "api/require.h"
#include "settings/machine.h"

Status scrawl_tape_new(Parameters *parameters, const Settings *settings, Tape **tape, Error *error) {
    REQUIRE(error, tape);
    *tape = NULL;
    if (!parameters)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "a tape needs parameters, and was given NULL; see scrawl_parameters_new");
    Machine machine;
    TRY(machine_for_use(settings, NULL, &machine, error));
    *tape = tape_create(parameters, &machine);
    return *tape ? SCRAWL_OK : FAIL_NO_MEMORY(error, "a tape");
}
