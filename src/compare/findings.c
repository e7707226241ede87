#include "compare/findings.h"

#include <math.h>
#include <stdio.h>

#include "base/c_locale.h"

NatsText nats_text(double nats, bool with_sign) {
    NatsText result;
    locale_t previous = c_locale_enter();
    const char *sign = with_sign && nats > 0 ? "+" : "";
    bool extreme = nats != 0 && (fabs(nats) < 5e-5 || fabs(nats) > 1e6);
    snprintf(result.text, sizeof result.text, extreme ? "%s%.1e" : "%s%.4f", sign, nats + 0.0);
    c_locale_leave(previous);
    return result;
}

/* Figures ---------------------------------------------------------------------------------------- */

static void gather_losses(const Study *study, int variant, double losses[MAX_SEEDS]) {
    for (int seed = 0; seed < study->request.seeds; seed++) {
        const Trial *trial = study_trial(study, variant, seed);
        losses[seed] = trial->diverged ? NAN : trial->loss;
    }
}

static Outcomes sum_up(const Study *study, int variant) {
    int seeds = study->request.seeds;
    double values[MAX_SEEDS] = {0};
    gather_losses(study, variant, values);
    Outcomes outcomes = {.loss = summarize(values, seeds)};
    for (int seed = 0; seed < seeds; seed++) {
        outcomes.diverged += study_trial(study, variant, seed)->diverged;
        outcomes.seconds += study_trial(study, variant, seed)->run.record.progress.seconds / seeds;
    }
    for (int level = 0; level < REACH_LEVELS; level++) {
        for (int seed = 0; seed < seeds; seed++)
            values[seed] =
                study_trial(study, variant, seed)->reach[level].loss * study->workloads[variant].loss_scale;
        outcomes.reach[level] = summarize(values, seeds);
    }
    return outcomes;
}

Interval findings_difference(const Study *study, const Findings *findings, int a, int b) {
    double first[MAX_SEEDS], second[MAX_SEEDS];
    gather_losses(study, a, first);
    gather_losses(study, b, second);
    return paired_difference(first, second, study->request.seeds, findings->comparisons);
}

/* The verdict ------------------------------------------------------------------------------------ */

typedef struct {
    int members[MAX_VARIANTS];
    int count;
} Group;

static void join(Group *group, int variant) {
    group->members[group->count++] = variant;
}

/* "a, b and c". */
static void write_names(Buffer *out, const Study *study, const Group *group, const char *last_word) {
    for (int i = 0; i < group->count; i++) {
        if (i > 0)
            buffer_puts(out, i + 1 < group->count ? ", " : last_word);
        buffer_puts(out, study->variants.list[group->members[i]].name);
    }
}

static void judge_two(Buffer *out, const Study *study, const Findings *findings, int other) {
    const char *best = study->variants.list[findings->best].name, *name = study->variants.list[other].name;
    Interval gap = findings_difference(study, findings, other, findings->best);
    if (interval_excludes_zero(gap))
        buffer_printf(out, "%s is better than %s: its loss is lower by", best, name);
    else
        buffer_printf(out, "There is no clear difference between %s and %s: their mean losses differ by",
                      best, name);
    buffer_printf(out, " %s nats a %s (95%% interval %s to %s over %d seeds)",
                  nats_text(gap.mean, false).text, study_unit(study), nats_text(gap.low, false).text,
                  nats_text(gap.high, false).text, study->request.seeds);
}

static void judge_many(Buffer *out, const Study *study, const Findings *findings, const Group *others) {
    Group beaten = {0}, close = {0};
    for (int i = 0; i < others->count; i++) {
        int other = others->members[i];
        bool clear = interval_excludes_zero(findings_difference(study, findings, other, findings->best));
        join(clear ? &beaten : &close, other);
    }
    const char *best = study->variants.list[findings->best].name;
    if (beaten.count) {
        buffer_printf(out, "%s is better than ", best);
        write_names(out, study, &beaten, " and ");
        buffer_puts(out, close.count ? ", but there is no clear difference between it and " : "");
    } else {
        buffer_printf(out, "There is no clear difference between %s, whose mean loss is the lowest, and ",
                      best);
    }
    write_names(out, study, &close, " or ");
    buffer_printf(out, " (95%% intervals over %d seeds, allowing for %d comparisons)", study->request.seeds,
                  findings->comparisons);
}

static void write_verdict(Buffer *out, const Study *study, const Findings *findings) {
    Group others = {0}, diverged = {0};
    for (int i = 0; i < study->variants.count; i++)
        if (i != findings->best)
            join(findings->variants[i].diverged ? &diverged : &others, i);
    if (findings->best < 0) {
        buffer_puts(out, "Every variant diverged, so there are no losses to compare; try a lower --lr.");
        return;
    }
    if (others.count == 0)
        buffer_printf(out, "Only %s has a loss, so there is nothing to compare it with",
                      study->variants.list[findings->best].name);
    else if (study->request.seeds == 1)
        buffer_puts(out,
                    "One seed cannot tell a difference from chance, so a verdict needs --seeds 3 or more");
    else if (others.count == 1)
        judge_two(out, study, findings, others.members[0]);
    else
        judge_many(out, study, findings, &others);
    if (diverged.count) {
        buffer_puts(out, "; ");
        write_names(out, study, &diverged, " and ");
        buffer_puts(out, " diverged");
    }
    buffer_puts(out, ".");
}

/* Remarks ---------------------------------------------------------------------------------------- */

static bool same_batches(const Study *study) {
    const Settings *first = &study->trials[0].run.record.settings;
    for (int i = 1; i < study->variants.count; i++) {
        const Settings *other = &study_trial(study, i, 0)->run.record.settings;
        if (other->context != first->context || other->sampling != first->sampling ||
            other->batch * other->accumulate != first->batch * first->accumulate ||
            study->workloads[i].corpus->training.count != study->workloads[0].corpus->training.count)
            return false;
    }
    return true;
}

static bool any_reach(const Study *study, ReachOutcome outcome) {
    for (int i = 0; i < study->trial_count; i++)
        for (int level = 0; level < REACH_LEVELS; level++)
            if (study->trials[i].reach[level].outcome == outcome)
                return true;
    return false;
}

/* What the verdict leaves out: that more seeds may settle it, and the pairs without the best. */
static void write_open_questions(Buffer *out, const Study *study, const Findings *findings) {
    int undecided = 0, clear_elsewhere = 0;
    for (int a = 0; a < study->variants.count; a++)
        for (int b = 0; b < a; b++) {
            Interval gap = findings_difference(study, findings, a, b);
            if (a == findings->best || b == findings->best)
                undecided += gap.low < 0 && gap.high > 0;
            else
                clear_elsewhere += interval_excludes_zero(gap);
        }
    if (clear_elsewhere)
        buffer_printf(out, "Clear differences among the other variants: %d; the report lists every pair.\n",
                      clear_elsewhere);
    if (undecided)
        buffer_puts(
            out, "More --seeds would narrow the intervals; with this folder as -o, these runs are kept.\n");
}

static void write_remarks(Buffer *out, const Study *study, const Findings *findings) {
    buffer_puts(out, same_batches(study)
                         ? "A seed gives every variant the same batches, and the same initial values for the "
                           "weights they share.\n"
                         : "These variants cannot have the same batches; a seed gives them the same initial "
                           "values for the weights they share.\n");
    if (study->variants.token_shift_off)
        buffer_puts(out, "Token shift is off in every run, since it would tell the model about order too.\n");
    if (study->variants.fitted_to_mixers)
        buffer_puts(out, "The preset has settings that a mixer cannot take. They are replaced in every run "
                         "alike; the runs' commands show how.\n");
    if (findings->comparisons > 1 && study->request.seeds > 1)
        buffer_printf(out,
                      "Intervals are widened so that those of all %d pairs hold together (Bonferroni).\n",
                      findings->comparisons);
    for (int i = 0; i < study->variants.count; i++)
        if (study->workloads[i].loss_scale != 1)
            buffer_printf(out, "The losses of %s are multiplied by %.6f bytes a character.\n",
                          study->variants.list[i].name, study->workloads[i].loss_scale);
    if (any_reach(study, REACH_MEASURED))
        buffer_printf(out,
                      "Losses by context are those of each run's kept weights on the first %zu %ss of the "
                      "validation text.\n",
                      study->reach_characters + 1, study_unit(study));
    if (any_reach(study, REACH_PAST_TABLE))
        buffer_puts(out, "Past table: weights learned for each position cannot go past the training context, "
                         "and are never wrapped or clamped.\n");
    if (any_reach(study, REACH_PAST_TEXT))
        buffer_puts(out, "Short text: the validation text does not fill one window of that length.\n");
    write_open_questions(out, study, findings);
}

Status findings_draw(const Study *study, Findings *findings, Error *error) {
    *findings = (Findings){.best = -1};
    int sound = 0;
    for (int i = 0; i < study->variants.count; i++) {
        findings->variants[i] = sum_up(study, i);
        if (findings->variants[i].diverged)
            continue;
        findings->comparisons += sound++;
        if (findings->best < 0 ||
            findings->variants[i].loss.mean < findings->variants[findings->best].loss.mean)
            findings->best = i;
    }
    write_verdict(&findings->verdict, study, findings);
    write_remarks(&findings->remarks, study, findings);
    if (findings->verdict.failed || findings->remarks.failed)
        return FAIL_NO_MEMORY(error, "the verdict");
    return SCRAWL_OK;
}

void findings_free(Findings *findings) {
    buffer_free(&findings->verdict);
    buffer_free(&findings->remarks);
}
