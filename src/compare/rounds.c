#include "compare/rounds.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/sizes.h"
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

static bool is_finished(const Study *study, const Trial *trial) {
    char *folder = path_join(study->folder, trial->name);
    bool finished = folder && run_is_finished(folder);
    free(folder);
    return finished;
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

Status rounds_plan(Study *study, int *rounds, Error *error) {
    Team *team = study->request.team;
    TRY(match_study(study, error));
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        trial->turn = team_any(team, team_leads(team) && is_finished(study, trial)) ? -1 : 0;
    int turns = 0;
    for (Trial *trial; (trial = longest_without_turn(study));)
        trial->turn = ++turns;
    *rounds = divide_up(turns, team_size(team));
    return SCRAWL_OK;
}

Trial *rounds_trial(const Study *study, int round, int rank) {
    for (Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (trial->turn == 1 + round * team_size(study->request.team) + rank)
            return trial;
    return NULL;
}

/* Rank 0 locks it, as it would to train there. */
static Status open_trial_folder(const Study *study, const Trial *trial, RunFolder *folder, Error *error) {
    char *path = path_join(study->folder, trial->name);
    Status status = path ? folder_make(path, error) : FAIL_NO_MEMORY(error, "a path");
    if (status == SCRAWL_OK)
        status = run_folder_open(folder, path, error);
    if (status == SCRAWL_OK && team_leads(study->request.team))
        status = run_folder_lock(folder, path, error);
    free(path);
    return status;
}

/* `folders` has one for each rank. On this rank, those that it has no part in stay closed, with NULL paths.
 */
static Status hand_out(const Study *study, int round, RunFolder *folders, Error *error) {
    Team *team = study->request.team;
    for (int rank = 1; rank < team->size && rounds_trial(study, round, rank); rank++) {
        if (team_leads(team) || team->rank == rank)
            TRY(open_trial_folder(study, rounds_trial(study, round, rank), &folders[rank], error));
        TRY(team_send_file(team, 0, folders[rank].paths[RUN_STATE], error));
    }
    return team_check(team, error);
}

static Status bring_back(const Study *study, int round, const RunFolder *folders, Error *error) {
    Team *team = study->request.team;
    for (int rank = 1; rank < team->size && rounds_trial(study, round, rank); rank++) {
        for (int file = 0; file <= RUN_STATE; file++)
            TRY(team_send_file(team, rank, folders[rank].paths[file], error));
        TRY(team_check(team, error));
        Trial *trial = rounds_trial(study, round, rank);
        team_broadcast(team, rank, trial->reach, sizeof trial->reach);
        trial->measured = team_any(team, trial->measured);
    }
    return SCRAWL_OK;
}

static Status play_round(Study *study, int round, RunFolder *folders, scrawl_progress_callback callback,
                         void *context, Error *error) {
    Team *team = study->request.team;
    if (!team_leads(team))
        TRY(scratch_folder_make(&study->folder, error));
    TRY(hand_out(study, round, folders, error));
    Trial *own = rounds_trial(study, round, team->rank);
    Status status = own ? study_run_trial(study, own, callback, context, error) : SCRAWL_OK;
    TRY(bring_back(study, round, folders, error));
    return team_agree(team, status, error);
}

Status rounds_run(Study *study, int round, scrawl_progress_callback callback, void *context, Error *error) {
    const Team *team = study->request.team;
    RunFolder *folders = calloc((size_t)team->size, sizeof *folders);
    if (!folders)
        return FAIL_NO_MEMORY(error, "the runs' folders");
    Status status = play_round(study, round, folders, callback, context, error);
    for (int rank = 0; rank < team->size; rank++)
        run_folder_close(&folders[rank]);
    free(folders);
    if (!team_leads(team)) {
        scratch_folder_remove(study->folder);
        study->folder = NULL;
    }
    return status;
}
