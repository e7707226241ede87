/* A finished study as tables: for people, and as CSV and JSON. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/printable.h"
#include "compare/report.h"

static void add_nats(Buffer *table, double nats, bool with_sign) {
    buffer_printf(table, "\t%s", isfinite(nats) ? nats_text(nats, with_sign).text : "-");
}

/* Two cells. */
static void add_difference(Buffer *table, Interval gap) {
    add_nats(table, gap.mean, true);
    add_nats(table, gap.low, true);
    if (isfinite(gap.low))
        buffer_printf(table, " to %s", nats_text(gap.high, true).text);
}

static Printable name_of(const Study *study, int variant) {
    return printable(study->variants.list[variant].name);
}

Buffer study_table_of_losses(const Study *study) {
    Buffer table = {0};
    buffer_puts(&table, "variant\tloss\tsd\tdifference\t95% interval\tparameters\ttime\n");
    for (int i = 0; i < study->variants.count; i++) {
        const Outcomes *outcomes = &study->outcomes[i];
        buffer_printf(&table, "%s\t%s", name_of(study, i).text,
                      outcomes->diverged ? "diverged" : nats_text(outcomes->loss.mean, false).text);
        add_nats(&table, outcomes->loss.deviation, false);
        if (outcomes->diverged)
            buffer_printf(&table, "\t-\t%d of %d diverged", outcomes->diverged, study->request.seeds);
        else if (i == study->best)
            buffer_puts(&table, "\treference\t");
        else
            add_difference(&table, findings_difference(study, i, study->best));
        buffer_printf(&table, "\t%" PRId64 "\t%.1f s\n",
                      study_trial(study, i, 0)->run.record.progress.parameters, outcomes->seconds);
    }
    return table;
}

Buffer study_table_of_reach(const Study *study) {
    Buffer table = {0};
    buffer_puts(&table, "variant\tcontext");
    for (int level = 0; level < REACH_LEVELS; level++)
        buffer_printf(&table, "\tloss at %dx", 1 << level);
    for (int i = 0; i < study->variants.count; i++) {
        const Reach *reach = study_trial(study, i, 0)->reach;
        buffer_printf(&table, "\n%s\t%d", name_of(study, i).text, reach[0].context);
        for (int level = 0; level < REACH_LEVELS; level++) {
            double loss = study->outcomes[i].reach[level];
            buffer_printf(&table, "\t%s",
                          isfinite(loss) ? nats_text(loss, false).text : reach_excuse(reach[level].outcome));
        }
    }
    buffer_puts(&table, "\n");
    return table;
}

Buffer study_table_of_pairs(const Study *study) {
    Buffer table = {0};
    buffer_puts(&table, "pair\tdifference\t95% interval\tclear\n");
    for (int a = 0; a < study->variants.count; a++)
        for (int b = 0; b < a; b++) {
            Interval gap = findings_difference(study, a, b);
            if (isnan(gap.mean))
                continue;
            buffer_printf(&table, "%s minus %s", name_of(study, a).text, name_of(study, b).text);
            add_difference(&table, gap);
            buffer_puts(&table, interval_excludes_zero(gap) ? "\tyes\n" : "\tno\n");
        }
    return table;
}

/* CSV -------------------------------------------------------------------------------------------- */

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

/* JSON ------------------------------------------------------------------------------------------- */

static json_t *json_of_variant(const Study *study, int variant) {
    json_t *losses = json_array(), *runs = json_array(), *levels = json_array();
    for (int seed = 0; seed < study->request.seeds; seed++) {
        const Trial *trial = study_trial(study, variant, seed);
        json_add(&losses, NULL, json_finite(trial->loss));
        json_add(&runs, NULL,
                 json_pack("{s:o, s:o}", "folder", json_text(trial->run.folder.path), "command",
                           json_text(buffer_text(&trial->run.command))));
    }
    const Outcomes *outcomes = &study->outcomes[variant];
    for (int level = 0; level < REACH_LEVELS; level++)
        json_add(&levels, NULL,
                 json_pack("{s:i, s:o}", "context", study_trial(study, variant, 0)->reach[level].context,
                           "loss", json_finite(outcomes->reach[level])));
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:f, s:b, s:o, s:o}",       //
                     "name", json_text(study->variants.list[variant].name), //
                     "val_losses", losses,                                  //
                     "mean", json_finite(outcomes->loss.mean),              //
                     "sd", json_finite(outcomes->loss.deviation),           //
                     "parameters", (json_int_t)study_trial(study, variant, 0)->run.record.progress.parameters,
                     "seconds", outcomes->seconds,   //
                     "diverged", outcomes->diverged, //
                     "by_context", levels,           //
                     "runs", runs);
}

static json_t *json_of_difference(const Study *study, int a, int b) {
    Interval gap = findings_difference(study, a, b);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b}", "variant", json_text(study->variants.list[a].name),
                     "minus", json_text(study->variants.list[b].name), "mean", json_finite(gap.mean), "low",
                     json_finite(gap.low), "high", json_finite(gap.high), "clear",
                     interval_excludes_zero(gap));
}

json_t *study_json(const Study *study) {
    json_t *variants = json_array(), *differences = json_array(), *notes = json_array();
    for (int a = 0; a < study->variants.count; a++) {
        json_add(&variants, NULL, json_of_variant(study, a));
        for (int b = 0; b < a; b++)
            if (!study->outcomes[a].diverged && !study->outcomes[b].diverged)
                json_add(&differences, NULL, json_of_difference(study, a, b));
    }
    for (const char *line = buffer_text(&study->remarks), *end; (end = strchr(line, '\n')); line = end + 1)
        json_add(&notes, NULL, json_bytes(line, (size_t)(end - line)));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "verdict", json_text(buffer_text(&study->verdict)),
                     "variants", variants, "differences", differences, "notes", notes, "folder",
                     json_text(study->folder));
}
