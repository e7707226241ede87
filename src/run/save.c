/* Everything that a run writes.
 *
 * The state alone decides where a run stands: it holds the kept weights and the history too, and it is
 * renamed into place last. A kill between two files leaves a model or metrics that are whole but ahead
 * of it. A resume cuts the metrics back, and then takes the same steps again, to the same bits. */
#include "base/file.h"
#include "optim/schedule.h"
#include "report/run_page.h"
#include "run/record_file.h"
#include "run/trainer.h"
#include "store/model_file.h"
#include "store/state_file.h"

static Status save_metrics(const Trainer *trainer, bool last_point_only, Error *error) {
    const History *history = &trainer->record->history;
    Buffer lines = {0};
    history_write_metrics(history, last_point_only ? history->point_count - 1 : 0,
                          settings_step_tokens(&trainer->record->settings), &lines);
    Status status;
    if (lines.failed)
        status = FAIL_NO_MEMORY(error, "the metrics");
    else if (last_point_only)
        status = run_folder_append_metrics(&trainer->folder, lines.data, lines.size, error);
    else
        status = file_write(place_of(trainer->folder.paths[RUN_METRICS]), lines.data, lines.size, error);
    buffer_free(&lines);
    return status;
}

static Status save_state(const Trainer *trainer, Error *error) {
    SafetensorsWriter writer = {0};
    StateArray arrays[STATE_ARRAYS];
    stepper_state(trainer->stepper, arrays);
    for (int i = 0; i < STATE_ARRAYS; i++)
        state_file_add_array(&writer, trainer->model, arrays[i].name, arrays[i].values);
    record_file_add(&writer, trainer->record);
    return state_file_write(&writer, trainer->run->model, place_of(trainer->folder.paths[RUN_STATE]), error);
}

Status trainer_save(Trainer *trainer, int files, Error *error) {
    if (!trainer->folder.locked)
        return SCRAWL_OK;
    char *const *paths = trainer->folder.paths;
    if (files & SAVE_MODEL)
        TRY(model_file_save(trainer->run->model, place_of(paths[RUN_MODEL]), error));
    if (files & SAVE_METRICS)
        TRY(save_metrics(trainer, false, error));
    if (files & SAVE_REPORT)
        TRY(run_report_write(trainer->run, trainer->corpus, trainer->divergence, paths[RUN_REPORT], error));
    if (files & SAVE_STATE)
        TRY(save_state(trainer, error));
    return SCRAWL_OK;
}

Status trainer_save_point(Trainer *trainer, Error *error) {
    return trainer->folder.locked ? save_metrics(trainer, true, error) : SCRAWL_OK;
}

/* The state is written even before the first step: the run can then be resumed whenever it is killed,
 * with the settings of this sitting, and a disk without room for it is found before any work is done.
 * An old state is not removed but replaced, so the folder always holds one run or the other. */
Status trainer_save_start(Trainer *trainer, Error *error) {
    if (!trainer->folder.locked)
        return SCRAWL_OK;
    if (trainer->record->progress.step > 0)
        return trainer_save(trainer, SAVE_METRICS | SAVE_STATE, error);
    for (int file = 0; file < RUN_STATE; file++)
        TRY(file_remove(place_of(trainer->folder.paths[file]), error));
    return trainer_save(trainer, SAVE_STATE, error);
}
