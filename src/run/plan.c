/* What follows from the settings and the text: the length of a run, its machine, and when it validates. */
#include <math.h>
#include <string.h>

#include "base/printable.h"
#include "kernels/parallel.h"
#include "optim/schedule.h"
#include "run/ranks.h"
#include "run/recipe.h"
#include "run/stages.h"

/* Alone, a time picks the steps and is then spent. Beside steps, or new on a resume, it is a limit. */
static double time_limit(const Settings *asked, const Settings *first) {
    bool spent = asked->time == first->time && !steps_are_fixed(first) && !steps_are_fixed(asked);
    return spent ? 0 : asked->time;
}

/* Stores the choices, so that a resume makes the same ones. `stored` is NULL for a new run. */
static Status choose_machine(const RunRequest *request, const Settings *stored, RunRecord *record,
                             Machine *machine, Error *error) {
    Settings *settings = &record->settings;
    const Notes *notes = &request->notes;
    bool threads_given = settings_given(&request->settings, "threads");
    bool regrouped = ranks_recount(request, &record->ranks);
    if (regrouped && !threads_given)
        settings->threads = SETTING_AUTO;
    TRY(together_choose_machine(request->team, settings, notes, machine, error));
    settings->threads = machine->threads;
    settings->precision = (int)machine->precision;
    const char *kernels = kernels_name(machine->kernels);
    if (stored && !regrouped &&
        (stored->threads != settings->threads || stored->precision != settings->precision ||
         stored->products != settings->products || strcmp(kernels, record->kernels) != 0))
        note(notes,
             "the run was saved with %s kernels and `threads=%d`; under other machine settings it goes on "
             "just as well, but rounds differently",
             printable(record->kernels).text, stored->threads);
    record->kernels = kernels;
    int available =
        request->team && request->team->threads ? request->team->threads : parallel_default_threads();
    if (stored && !threads_given && available < settings->threads)
        note(notes, "the run keeps its %d threads for the same bits, but `threads=%d` would be faster here",
             settings->threads, available);
    return SCRAWL_OK;
}

static int validation_interval(const RunRecord *record, size_t whole, const Notes *notes) {
    size_t subset = record->subset_windows * (size_t)record->settings.context;
    if (subset)
        note(notes,
             "validation during training uses a fixed subset of %zu of its %zu characters; the final losses "
             "cover all of them",
             subset, whole);
    return whole ? schedule_validation_interval(&record->settings, subset ? subset : whole) : 0;
}

Status plan_run(const RunRequest *request, const Start *start, Run *run, Trainer *trainer, Error *error) {
    RunRecord *record = &run->record;
    Settings *settings = &record->settings;
    const Corpus *corpus = run->corpus;
    bool resuming = start->state != NULL;
    if (!resuming) {
        TRY(together_match_text(request->team, corpus, error));
        Occasion occasion = {corpus->training.count, corpus->validation.count, corpus->tokenizer.size,
                             start->time, request->keep_size};
        TRY(recipe_resolve(settings, occasion, request->team, &request->notes, error));
        settings->time = 0;
        record->subset_windows = schedule_subset_windows(settings, corpus->validation.count);
        record->best_score = record->progress.train_loss = record->progress.val_loss = NAN;
        record->progress.best_val_loss = NAN;
    }
    if (corpus->training.count <= (size_t)settings->context)
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "the text is too short: it has %zu characters to train on, and a context of %d needs more; add "
            "text or lower `context`",
            corpus->training.count, settings->context);
    TRY(choose_machine(request, resuming ? &run->model->settings : NULL, record, &trainer->machine, error));
    trainer->scoring = trainer->machine;
    trainer->scoring.precision = PRECISION_FP32;
    trainer->time_limit = time_limit(&request->settings, &record->requested);
    trainer->validation_interval = validation_interval(record, corpus->validation.count, &request->notes);
    return SCRAWL_OK;
}
