#include "compare/charts.h"

#include <math.h>

#include "base/sizes.h"
#include "optim/schedule.h"
#include "report/run_page.h"

/* The points of one run in one chart, by rising x. */
typedef struct {
    double *x, *y;
    size_t count;
} Trace;

static void add_point(Trace *trace, double x, double y) {
    if (isfinite(y)) {
        trace->x[trace->count] = x;
        trace->y[trace->count++] = y;
    }
}

static double characters_a_step(const Trial *trial) {
    return settings_step_tokens(&trial->run.record.settings);
}

/* Steps are a fair x axis only if they are all of one size. */
static bool steps_are_alike(const Study *study) {
    for (int i = 1; i < study->trial_count; i++)
        if (characters_a_step(&study->trials[i]) != characters_a_step(&study->trials[0]))
            return false;
    return true;
}

static void trace_history(const Trial *trial, bool validation, double step_size, Trace *trace) {
    const RunRecord *record = &trial->run.record;
    for (int i = 0; i < record->history.point_count; i++) {
        const HistoryPoint *point = &record->history.points[i];
        add_point(trace, point->step * step_size,
                  validation ? run_report_validation(record, point) : point->train_loss);
    }
}

static void trace_positions(const Reach *reach, Trace *trace) {
    for (int bin = 0; bin < reach->bins; bin++)
        add_point(trace, reach->bin_middle[bin], reach->bin_loss[bin]);
}

/* Past the training context. It has no bins if the model cannot go there. */
static const Reach *farthest_reach(const Trial *trial) {
    int level = REACH_LEVELS - 1;
    while (level > 1 && trial->reach[level].outcome != REACH_MEASURED)
        level--;
    return &trial->reach[level];
}

static bool trace_trial(const Study *study, const Trial *trial, StudyChart chart, Arena *arena,
                        Trace *trace) {
    size_t room = (size_t)MAX(trial->run.record.history.point_count, REACH_BINS);
    *trace = (Trace){arena_take(arena, room, sizeof(double)), arena_take(arena, room, sizeof(double)), 0};
    if (!trace->x || !trace->y)
        return false;
    if (chart == CHART_VALIDATION || chart == CHART_TRAINING)
        trace_history(trial, chart == CHART_VALIDATION, steps_are_alike(study) ? 1 : characters_a_step(trial),
                      trace);
    else if (chart == CHART_BY_CONTEXT)
        for (int level = 0; level < REACH_LEVELS; level++)
            add_point(trace, trial->reach[level].context, trial->reach[level].loss);
    else
        trace_positions(chart == CHART_BY_POSITION ? trial->reach : farthest_reach(trial), trace);
    return true;
}

/* Linear between points, and NaN outside them: under --time or --patience, seeds differ in their steps. */
static double trace_at(const Trace *trace, double x) {
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->x[i] == x)
            return trace->y[i];
        if (i > 0 && trace->x[i - 1] < x && x < trace->x[i]) {
            double share = (x - trace->x[i - 1]) / (trace->x[i] - trace->x[i - 1]);
            return (1 - share) * trace->y[i - 1] + share * trace->y[i];
        }
    }
    return NAN;
}

static bool gather_series(const Study *study, int variant, StudyChart chart, Arena *arena, Series *series) {
    Trace traces[MAX_SEEDS];
    const Trace *shortest = traces;
    int seeds = study->request.seeds, traced = 0;
    do {
        Trace *trace = &traces[traced];
        if (!trace_trial(study, study_trial(study, variant, traced), chart, arena, trace))
            return false;
        if (trace->count == 0)
            return true;
        if (trace->x[trace->count - 1] < shortest->x[shortest->count - 1])
            shortest = trace;
    } while (++traced < seeds);

    size_t n = shortest->count;
    double *mean = arena_take(arena, n, 3 * sizeof *mean);
    if (!mean)
        return false;
    double *low = mean + n, *high = low + n;
    for (size_t i = 0; i < n; i++) {
        double values[MAX_SEEDS];
        for (int seed = 0; seed < traced; seed++)
            values[seed] = trace_at(&traces[seed], shortest->x[i]) * study->workloads[variant].loss_scale;
        Summary summary = summarize(values, traced);
        mean[i] = summary.mean;
        low[i] = summary.low;
        high[i] = summary.high;
    }
    *series = (Series){study->variants.list[variant].name, n, shortest->x, mean, low, high,
                       chart == CHART_BY_CONTEXT};
    return true;
}

/* A variant with nothing to show keeps its place, so that the others keep their colours, but has no name. */
static bool gather_chart(const Study *study, const Findings *findings, StudyChart kind, Arena *arena,
                         Chart *chart) {
    Series *series = arena_take(arena, (size_t)study->variants.count, sizeof *series);
    if (!series)
        return false;
    chart->series = series;
    for (int i = 0; i < study->variants.count; i++) {
        if (findings->variants[i].diverged)
            continue;
        if (!gather_series(study, i, kind, arena, &series[i]))
            return false;
        if (series[i].count)
            chart->series_count = study->variants.count;
    }
    return true;
}

Status study_charts(const Study *study, const Findings *findings, Arena *arena, Chart charts[CHART_COUNT],
                    Error *error) {
    const char *time = steps_are_alike(study) ? "step" : "characters trained on";
    const char *position = "position in the window";
    charts[CHART_VALIDATION] = (Chart){.title = "Validation loss", .x_label = time, .y_fit_from = 0.04};
    charts[CHART_TRAINING] = (Chart){.title = "Training loss", .x_label = time, .y_fit_from = 0.08};
    charts[CHART_BY_CONTEXT] = (Chart){.title = "Loss at longer contexts",
                                       .x_label = "context, from the trained one up",
                                       .doubling_x = true};
    charts[CHART_BY_POSITION] = (Chart){.title = "Loss by position, training window", .x_label = position};
    charts[CHART_BY_FAR_POSITION] = (Chart){.title = "Loss by position, longest window", .x_label = position};
    for (StudyChart kind = 0; kind < CHART_COUNT; kind++) {
        charts[kind].y_label = study->bytes ? "loss (nats a byte)" : "loss (nats a character)";
        if (!gather_chart(study, findings, kind, arena, &charts[kind]))
            return FAIL_NO_MEMORY(error, "the charts");
    }
    return SCRAWL_OK;
}
