#include "compare/rounds.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "compare/report.h"
#include "run/folder.h"
#include "run/ranks.h"
#include "team/file.h"

static Status match_study(const Study *study, Error *error) {
    Team *team = study->request.team;
    char fact[80];
    snprintf(fact, sizeof fact, "%d variants on %d seeds", study->variants.count, study->request.seeds);
    TRY(team_match(team, fact, SAME_COMMAND, error));
    for (int i = 0; i < study->variants.count; i++) {
        TRY(together_match_settings(team, &study->variants.list[i].settings, error));
        TRY(together_match_text(team, study->workloads[i].corpus, error));
    }
    return team_check(team, error);
}

/* A round lasts as long as its longest run, so runs of like length go together. */
static Trial *longest_without_turn(const Study *study) {
    Trial *longest = NULL;
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (trial->turn == 0 &&
            (!longest || study->workloads[trial->variant].work > study->workloads[longest->variant].work))
            longest = trial;
    return longest;
}

/* Gives a turn to each trial that is not finished. */
static void give_turns(Study *study) {
    Team *team = study->request.team;
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (team_any(team, team_leads(team) && run_is_finished(path_in(study->folder, trial->name).text)))
            trial->turn = -1;
    study->work_in_all = 0;
    int turns = 0;
    for (Trial *trial; (trial = longest_without_turn(study));) {
        if (turns % team->size == team->rank)
            study->work_in_all += study->workloads[trial->variant].work;
        trial->turn = ++turns;
    }
}

/* The trial of a rank in a round, or NULL. */
static Trial *trial_of(const Study *study, int round, int rank) {
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (trial->turn == 1 + round * team_size(study->request.team) + rank)
            return trial;
    return NULL;
}

/* Rank 0 locks it, as it would to train there. */
static Status open_trial_folder(const Study *study, const Trial *trial, RunFolder *folder, Error *error) {
    Path path = path_in(study->folder, trial->name);
    TRY(folder_make(path.text, error));
    TRY(run_folder_name(folder, path.text, error));
    return team_leads(study->request.team) ? run_folder_hold(folder, error) : SCRAWL_OK;
}

/* `folders` has one for each rank. On this rank, those that it has no part in stay closed, with NULL paths.
 */
static Status hand_out(const Study *study, int round, RunFolder *folders, Error *error) {
    Team *team = study->request.team;
    for (int rank = 1; rank < team->size && trial_of(study, round, rank); rank++) {
        if (team_leads(team) || team->rank == rank)
            TRY(open_trial_folder(study, trial_of(study, round, rank), &folders[rank], error));
        for (int file = RUN_METRICS; file <= RUN_STATE; file++)
            TRY(team_send_file(team, 0, folders[rank].paths[file], error));
    }
    return team_check(team, error);
}

static Status bring_back(const Study *study, int round, const RunFolder *folders, Error *error) {
    Team *team = study->request.team;
    for (int rank = 1; rank < team->size && trial_of(study, round, rank); rank++) {
        for (int file = 0; file <= RUN_REPORT; file++)
            TRY(team_send_file(team, rank, folders[rank].paths[file], error));
        TRY(team_check(team, error));
        Trial *trial = trial_of(study, round, rank);
        team_broadcast(team, rank, trial->reach, sizeof trial->reach);
        trial->measured = team_any(team, trial->measured);
    }
    return SCRAWL_OK;
}

static Status play_round(Study *study, int round, RunFolder *folders, Error *error) {
    Team *team = study->request.team;
    if (!team_leads(team))
        TRY(scratch_folder_make(&study->folder, error));
    TRY(hand_out(study, round, folders, error));
    Trial *own = trial_of(study, round, team->rank);
    Status status = own ? study_run_trial(study, own, error) : SCRAWL_OK;
    TRY(bring_back(study, round, folders, error));
    return team_agree(team, status, error);
}

/* Runs that stop or fail are brought back too, as far as they were saved. */
static Status run_round(Study *study, int round, Error *error) {
    const Team *team = study->request.team;
    RunFolder *folders = calloc((size_t)team->size, sizeof *folders);
    if (!folders)
        return FAIL_NO_MEMORY(error, "the runs' folders");
    Status status = play_round(study, round, folders, error);
    for (int rank = 0; rank < team->size; rank++)
        run_folder_free(&folders[rank]);
    free(folders);
    if (!team_leads(team)) {
        scratch_folder_remove(study->folder);
        study->folder = NULL;
    }
    return status;
}

static Status conduct(Study *study, Error *error) {
    StudyRequest *request = &study->request;
    Team *team = request->team;
    if (!team_leads(team)) {
        request->folder = NULL;
        request->notes = (Notes){0};
    }
    for (int i = 0; i < request->text_count; i++)
        TRY(together_check_path(team, request->texts[i].path, error));
    TRY(study_list(study, error));
    TRY(team_check(team, error));
    team_broadcast(team, 0, study->recalled, sizeof study->recalled);
    TRY(study_plan(study, error));
    if (team_leads(team))
        TRY(study_make_folder(study, error));
    if (team_size(team) > 1) {
        TRY(match_study(study, error));
        give_turns(study);
    }
    for (Trial *trial = study->trials; team && trial < study->trials + study->trial_count; trial++)
        trial->threads = trial->turn < 0 ? 0 : team->threads;
    for (int round = 0; trial_of(study, round, 0); round++) {
        TRY(team_agree(team, study_check_stop(study, error), error));
        TRY(run_round(study, round, error));
    }
    if (!team_leads(team))
        return SCRAWL_OK;
    /* After rounds, all that is left is to read the others' runs. */
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        TRY(study_check_stop(study, error));
        if (!trial->complete)
            TRY(study_run_trial(study, trial, error));
    }
    TRY(study_check_stop(study, error));
    return study_report(study, error);
}

Status rounds_conduct(Study *study, Error *error) {
    return team_agree(study->request.team, conduct(study, error), error);
}
