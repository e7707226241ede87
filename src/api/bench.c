#include "step/bench.h"

#include <stdlib.h>

#include "api/require.h"
#include "base/sizes.h"
#include "run/ranks.h"

Status scrawl_bench_run(const Settings *settings, Team *team, const Notes *notes, Bench **bench,
                        Error *error) {
    enum { VOCABULARY = 65 }; /* that of tiny Shakespeare */
    REQUIRE(bench, error);
    *bench = NULL;
    REQUIRE(settings, error);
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

void scrawl_bench_free(Bench *bench) {
    free(bench);
}
