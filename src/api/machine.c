/* What this build is, what it would compute with, and how fast. */
#include <stdlib.h>

#include "api/require.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "run/ranks.h"
#include "scrawl.h"
#include "settings/machine.h"
#include "step/bench.h"

Status scrawl_machine_describe(const Settings *settings, const Notes *notes, scrawl_machine **machine,
                               Error *error) {
    REQUIRE(error, machine);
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

const char *scrawl_version(void) {
    return SCRAWL_VERSION;
}

Status scrawl_bench_run(const Settings *settings, Team *team, const Notes *notes, Bench **bench,
                        Error *error) {
    enum { VOCABULARY = 65 }; /* that of tiny Shakespeare */
    REQUIRE(error, bench);
    *bench = NULL;
    REQUIRE(error, settings);
    Settings fitted = *settings;
    settings_fit_mixer(&fitted, &fitted, notes);
    TRY(settings_check(&fitted, error));
    TRY(together_match_settings(team, &fitted, error));
    Machine machine;
    TRY(together_choose_machine(team, &fitted, notes, &machine, error));
    Bench result;
    int steps = settings_given(&fitted, "steps") ? MAX(0, fitted.steps) : 0;
    TRY(bench_steps(&fitted, VOCABULARY, &machine, team, steps, fitted.time > 0 ? fitted.time : 2, &result,
                    error));
    result.peak_flops = bench_peak(machine, team);
    if (!(*bench = malloc(sizeof result)))
        return FAIL_NO_MEMORY(error, "the timings");
    **bench = result;
    return SCRAWL_OK;
}
