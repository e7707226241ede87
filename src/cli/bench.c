/* scrawl bench */
#include "step/bench.h"

#include "cli/command.h"
#include "cli/output.h"
#include "run/ranks.h"

static double gflops(const Bench *bench) {
    return 1e-9 * bench->flops / bench->step_seconds;
}

static json_t *parts_as_json(const Bench *bench) {
    json_t *list = json_array();
    for (int i = 0; i < bench->part_count; i++) {
        const BenchPart *part = &bench->parts[i];
        json_t *item = json_pack("{ss so so}", "name", part->name, "forward_ms",
                                 json_finite(1e3 * part->forward_seconds), "backward_ms",
                                 json_finite(1e3 * part->backward_seconds));
        json_add(&list, NULL, item);
    }
    return list;
}

static json_t *bench_as_json(const Bench *bench, const Machine *machine) {
    // clang-format off
    return json_pack("{so so so so si sI ss ss si si so}",
                     "step_ms", json_finite(1e3 * bench->step_seconds),
                     "tokens_per_second", json_finite(bench->tokens / bench->step_seconds),
                     "gflops", json_finite(gflops(bench)),
                     "peak_gflops", json_finite(1e-9 * bench->peak_flops),
                     "steps", bench->steps,
                     "parameters", (json_int_t)bench->parameters,
                     "kernels", kernels_name(machine->kernels),
                     "precision", precision_name(machine->precision),
                     "threads", machine->threads,
                     "ranks", team_size(machine->team),
                     "ops", parts_as_json(bench));
    // clang-format on
}

static void print_parts(const Bench *bench) {
    double total = 0;
    for (int i = 0; i < bench->part_count; i++)
        total += bench->parts[i].forward_seconds + bench->parts[i].backward_seconds;
    printf("\n%-20s %11s %11s %6s\n", "op", "forward ms", "backward ms", "share");
    for (int i = 0; i < bench->part_count; i++) {
        const BenchPart *part = &bench->parts[i];
        printf("%-20s %11.3f ", part->name, 1e3 * part->forward_seconds);
        if (part->backward_seconds > 0)
            printf("%11.3f", 1e3 * part->backward_seconds);
        else
            printf("%11s", "-");
        printf(" %5.1f%%\n", 100 * (part->forward_seconds + part->backward_seconds) / total);
    }
}

static void print_bench(const Bench *bench, const Settings *settings, const Machine *machine) {
    printf("model    layers %d, heads %d, width %d, context %d, batch %d: %zu parameters\n", settings->layers,
           settings->heads, settings->width, settings->context, settings->batch * settings->accumulate,
           bench->parameters);
    printf("machine  %s kernels%s, %s, %d thread%s\n", kernels_name(machine->kernels),
           machine->blas ? " and OpenBLAS" : "", precision_name(machine->precision), machine->threads,
           machine->threads == 1 ? "" : "s");
    if (team_size(machine->team) > 1)
        printf("ranks    %d such machines; the ops below are those of rank 0\n", team_size(machine->team));
    printf("step     %.2f ms (median of %d), %.0f characters a second\n", 1e3 * bench->step_seconds,
           bench->steps, bench->tokens / bench->step_seconds);
    printf("speed    %.1f GFLOP/s, %.0f%% of the measured peak of %.1f\n", gflops(bench),
           100 * gflops(bench) / (1e-9 * bench->peak_flops), 1e-9 * bench->peak_flops);
    print_parts(bench);
}

static Status run_bench(Invocation *invocation, Error *error) {
    Settings *settings = invocation->settings;
    Team *team = invocation->team;
    const Notes *notes = team_leads(team) ? &printed_notes : NULL;
    settings_fit_mixer(settings, settings, notes);
    TRY(settings_check(settings, error));
    TRY(together_match_settings(team, settings, error));
    Machine machine;
    TRY(together_choose_machine(team, settings, notes, &machine, error));
    Bench bench;
    TRY(bench_run(settings, &machine, &bench, error));
    if (!team_leads(team))
        return SCRAWL_OK;
    if (invocation->json)
        return print_json(bench_as_json(&bench, &machine), error);
    print_bench(&bench, settings, &machine);
    return SCRAWL_OK;
}

const Command bench_command = {
    .name = "bench",
    .usage = "[SETTINGS]",
    .summary = "time a training step beside this CPU's peak",
    .description =
        "Times whole training steps on random characters, op by op, and measures the peak speed of "
        "the same cores. It runs for two seconds, unless --steps or --time is given, and writes no "
        "file.",
    .example = "scrawl bench --preset classic --threads 1",
    .groups = SCRAWL_GROUP_MODEL | SCRAWL_GROUP_TRAINING | SCRAWL_GROUP_MACHINE,
    .on_every_rank = true,
    .run = run_bench,
};
