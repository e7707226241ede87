#include "scrawl/machine.h"

#include <stdlib.h>

#include "api/require.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "settings/machine.h"

Status scrawl_machine_describe(const Settings *settings, const Notes *notes, scrawl_machine **machine,
                               Error *error) {
    REQUIRE(machine, error);
    *machine = NULL;
    Machine chosen;
    TRY(machine_for_use(settings, notes, &chosen, error));
    scrawl_machine *facts = malloc(sizeof *facts);
    if (!facts)
        return FAIL_NO_MEMORY(error, "the machine's description");
    *facts = (scrawl_machine){.kernels = kernels_name(chosen.kernels),
                              .bf16 = kernels_have(chosen.kernels, PRECISION_BF16),
                              .threads = chosen.threads,
                              .memory_bytes = memory_limit()};
    machine_describe_cpu(facts->cpu, sizeof facts->cpu);
    machine_describe_blas(facts->blas, sizeof facts->blas);
    for (int i = 0; i < (int)COUNT_OF(facts->available_kernels) - 1 && kernels_available(i); i++)
        facts->available_kernels[i] = kernels_name(kernels_available(i));
    *machine = facts;
    return SCRAWL_OK;
}

void scrawl_machine_free(scrawl_machine *machine) {
    free(machine);
}
