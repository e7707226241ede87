#include "compare/tables.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/printable.h"

static Table table_with_heading(const char *const *names) {
    Table table = {0};
    for (; names[table.columns]; table.columns++)
        table_add(&table, "%s", names[table.columns]);
    return table;
}

static void add_nats(Table *table, double nats, bool with_sign) {
    table_add(table, "%s", isfinite(nats) ? nats_text(nats, with_sign).text : "-");
}

/* Two cells. */
static void add_difference(Table *table, Interval gap) {
    add_nats(table, gap.mean, true);
    if (isfinite(gap.low))
        table_add(table, "%s to %s", nats_text(gap.low, true).text, nats_text(gap.high, true).text);
    else
        table_add(table, "-");
}

Table study_table_of_losses(const Study *study, const Findings *findings) {
    Table table = table_with_heading(
        (const char *[]){"variant", "loss", "sd", "difference", "95% interval", "parameters", "time", NULL});
    for (int i = 0; i < study->variants.count; i++) {
        const Outcomes *outcomes = &findings->variants[i];
        table_add(&table, "%s", study->variants.list[i].name);
        table_add(&table, "%s", outcomes->diverged ? "diverged" : nats_text(outcomes->loss.mean, false).text);
        add_nats(&table, outcomes->loss.deviation, false);
        if (outcomes->diverged) {
            table_add(&table, "-");
            table_add(&table, "%d of %d diverged", outcomes->diverged, study->request.seeds);
        } else if (i == findings->best) {
            table_add(&table, "reference");
            table_add(&table, "%s", "");
        } else {
            add_difference(&table, findings_difference(study, findings, i, findings->best));
        }
        table_add(&table, "%" PRId64, study_trial(study, i, 0)->run.record.progress.parameters);
        table_add(&table, "%.1f s", outcomes->seconds);
    }
    return table;
}

Table study_table_of_reach(const Study *study, const Findings *findings) {
    Table table = {.columns = 2 + REACH_LEVELS};
    table_add(&table, "variant");
    table_add(&table, "context");
    for (int level = 0; level < REACH_LEVELS; level++)
        table_add(&table, "loss at %dx", 1 << level);
    for (int i = 0; i < study->variants.count; i++) {
        const Reach *reach = study_trial(study, i, 0)->reach;
        table_add(&table, "%s", study->variants.list[i].name);
        table_add(&table, "%d", reach[0].context);
        for (int level = 0; level < REACH_LEVELS; level++) {
            double loss = findings->variants[i].reach[level].mean;
            table_add(&table, "%s",
                      isfinite(loss) ? nats_text(loss, false).text : reach_excuse(reach[level].outcome));
        }
    }
    return table;
}

Table study_table_of_pairs(const Study *study, const Findings *findings) {
    Table table = table_with_heading((const char *[]){"pair", "difference", "95% interval", "clear", NULL});
    for (int a = 0; a < study->variants.count; a++)
        for (int b = 0; b < a; b++) {
            Interval gap = findings_difference(study, findings, a, b);
            if (isnan(gap.mean))
                continue;
            table_add(&table, "%s minus %s", study->variants.list[a].name, study->variants.list[b].name);
            add_difference(&table, gap);
            table_add(&table, "%s", interval_excludes_zero(gap) ? "yes" : "no");
        }
    return table;
}

static void write_number(Buffer *csv, double value) {
    buffer_printf(csv, ",%s", isfinite(value) ? number_format(value).text : "");
}

void study_write_csv(Buffer *csv, const Study *study) {
    buffer_puts(csv,
                "variant,seed,status,val_loss,best_val_loss,train_loss,parameters,steps,seconds,context");
    for (int level = 0; level < REACH_LEVELS; level++)
        buffer_printf(csv, ",loss_at_%dx", 1 << level);
    buffer_puts(csv, ",run,command\n");
    for (const Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        const scrawl_progress *result = &trial->run.record.progress;
        double scale = study->workloads[trial->variant].loss_scale;
        printable_csv(csv, study->variants.list[trial->variant].name);
        buffer_printf(csv, ",%" PRIu64 ",%s", trial->seed, trial->diverged ? "diverged" : "finished");
        write_number(csv, trial->loss);
        write_number(csv, result->best_val_loss * scale);
        write_number(csv, result->train_loss * scale);
        buffer_printf(csv, ",%" PRId64 ",%" PRId64 ",%.3f,%d", result->parameters, result->step,
                      result->seconds, trial->reach[0].context);
        for (int level = 0; level < REACH_LEVELS; level++)
            write_number(csv, trial->reach[level].loss * scale);
        buffer_printf(csv, ",%s,", trial->name);
        printable_csv(csv, buffer_text(&trial->run.command));
        buffer_puts(csv, "\n");
    }
}
