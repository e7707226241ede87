/* Keeping to a time. Beside steps, or new on a resume, a time is a limit. Alone, it picks the steps, from a
 * few that were timed before the run, and those may have met a busy moment or a quiet one. But the linear
 * schedule is flat until its cooldown, so until then the number of steps can be corrected from the real ones,
 * and the weights are still those of a run that was given the final number. */
#include <math.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "optim/schedule.h"
#include "run/recipe.h"
#include "run/stages.h"

enum { CORRECTIONS = 10 };

void pace_update_clock(Trainer *trainer) {
    scrawl_progress *progress = &trainer->run->record.progress;
    progress->seconds = trainer->pace.earlier_seconds + clock_seconds() - trainer->pace.start;
    progress->tokens_per_second = (double)progress->tokens / fmax(progress->seconds, 1e-9);
}

static double scoring_seconds(const Trainer *trainer) {
    const Run *run = trainer->run;
    return trainer->pace.step_seconds *
           recipe_scoring_steps(&run->record.settings, run->corpus->validation.count);
}

/* What follows the last step: the validation, two samples of twice the usual length, and the save. */
static double closing_seconds(const Trainer *trainer) {
    return scoring_seconds(trainer) + 4 * trainer->pace.sample_seconds + 2 * trainer->pace.save_seconds;
}

/* The step after which to correct the plan next, or 0 if the cooldown will have begun by then. It is never
 * the last, since a correction leaves at least one more. */
static int next_plan(const Settings *settings, int done) {
    int flat = MIN(settings->steps - 1, (int)((1 - settings->cooldown) * settings->steps));
    return done < flat ? MIN(flat, done + MAX(2, flat / CORRECTIONS)) : 0;
}

void pace_plan(const Start *start, Trainer *trainer) {
    RunRecord *record = &trainer->run->record;
    const Settings *asked = &trainer->request->settings, *first = &record->requested,
                   *used = &record->settings;
    Pace *pace = &trainer->pace;
    bool picks =
        asked->time > 0 && asked->time == first->time && !steps_are_fixed(first) && !steps_are_fixed(asked);
    pace->limit = picks ? 0 : asked->time;
    if (asked->time > 0 && !(picks && start->state))
        pace->end = start->time + asked->time;
    /* A growing context and patience depend on the number of steps from the start. */
    if (picks && !start->state && used->schedule == SCHEDULE_LINEAR && used->grow_context == 0 &&
        !used->patience)
        pace->next_plan = next_plan(used, 0);
    double expected =
        used->steps * pace->step_seconds / STEPPING_SHARE + (record->init ? 2 : 1) * scoring_seconds(trainer);
    record->progress.expected_seconds = asked->time > 0 ? fmin(expected, asked->time) : expected;
}

/* Takes the number of steps that ends on time on the slowest rank, among those under which every step so far
 * had the same rate. */
static Status correct_steps(Trainer *trainer, Error *error) {
    const Run *run = trainer->run;
    const Settings *settings = &run->record.settings;
    Team *team = trainer->request->team;
    TRY(team_check(team, error));
    int done = (int)run->record.progress.step;
    double left = trainer->pace.end - clock_seconds() - closing_seconds(trainer);
    double ahead = -team_largest(team, -STEPPING_SHARE * fmax(0, left) / trainer->pace.step_seconds);
    int useful = recipe_useful_steps(settings, done + ahead, run->corpus->training.count,
                                     run->model->pretrained, &trainer->request->notes);
    int fewest = (int)fmax(MAX(done, settings->warmup) + 1, ceil(done / (1 - settings->cooldown)));
    TRY(team_agree(team, plan_change_steps(trainer, MAX(fewest, useful), error), error));
    trainer->pace.next_plan = next_plan(settings, done);
    return SCRAWL_OK;
}

Status pace_count_step(Trainer *trainer, double seconds, Error *error) {
    Pace *pace = &trainer->pace;
    pace->stepping_seconds += seconds;
    pace->step_seconds = pace->stepping_seconds / ++pace->steps_taken;
    return trainer->run->record.progress.step == pace->next_plan ? correct_steps(trainer, error) : SCRAWL_OK;
}

/* A pretrained model's steps and closing take long enough to be worth foreseeing, so its time covers them,
 * even where it has picked the steps. It does not stop just one step short. */
bool pace_is_out_of_time(const Trainer *trainer) {
    const Pace *pace = &trainer->pace;
    const scrawl_progress *progress = &trainer->run->record.progress;
    double now = clock_seconds();
    if (trainer->model->pretrained && pace->end > 0 && pace->steps_taken > 0 &&
        progress->step + 1 < progress->steps)
        return now + pace->step_seconds + closing_seconds(trainer) >= pace->end;
    return pace->limit > 0 && now - pace->start >= pace->limit;
}

/* Left to itself, a run spends no more than a thirtieth of its time on saves, however large they are. */
bool pace_wants_save(const Trainer *trainer) {
    const Pace *pace = &trainer->pace;
    const RunRecord *record = &trainer->run->record;
    double unsaved = clock_seconds() - pace->saved;
    return schedule_wants_save(&record->settings, (int)record->progress.step, unsaved, pace->step_seconds) &&
           (record->settings.save_every != SETTING_AUTO || unsaved >= 30 * pace->save_seconds);
}
