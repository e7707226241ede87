#include "run/save.h"

#include <string.h>

#include "base/printable.h"
#include "run/record_file.h"
#include "store/model_file.h"

/* A point that still waits for its validation is no line yet. */
static Buffer metrics_from(const RunRecord *record, int first) {
    Buffer lines = {0};
    history_write_metrics(&record->history, first, record->history.point_count - record->validation_due,
                          settings_step_tokens(&record->settings), &lines);
    return lines;
}

static Status write_metrics(const Run *run, Error *error) {
    Buffer lines = metrics_from(&run->record, 0);
    return file_write_buffer(run_folder_place(&run->folder, RUN_METRICS), &lines, error);
}

static Status write_state(const Run *run, Stepper *stepper, Error *error) {
    SafetensorsWriter writer = {0};
    StateArray arrays[STATE_ARRAYS];
    stepper_state(stepper, arrays);
    for (int i = 0; i < STATE_ARRAYS; i++)
        state_file_add_array(&writer, run->model, arrays[i].name, arrays[i].values);
    record_file_add(&writer, &run->record);
    return state_file_write(&writer, run->model, run_folder_place(&run->folder, RUN_STATE), error);
}

static Status write_files(Run *run, Stepper *stepper, int files, const Notes *notes, Error *error) {
    if (run_folder_is_lost(&run->folder))
        files |= SAVE_MODEL | SAVE_METRICS;
    TRY(run_folder_follow(&run->folder, notes, error));
    if (files & SAVE_MODEL)
        TRY(model_file_save(run->model, run_folder_place(&run->folder, RUN_MODEL), error));
    if (files & SAVE_METRICS)
        TRY(write_metrics(run, error));
    return files & SAVE_STATE ? write_state(run, stepper, error) : SCRAWL_OK;
}

Status save_files(Run *run, Stepper *stepper, int files, const Notes *notes, Error *error) {
    if (!run->folder.held)
        return SCRAWL_OK;
    Status status = write_files(run, stepper, files, notes, error);
    bool removed_meanwhile = run->folder.held && run_folder_is_lost(&run->folder);
    return removed_meanwhile ? write_files(run, stepper, files, notes, error) : status;
}

/* The state is written even before the first step: the run can then be resumed whenever it is killed, with
 * the settings of this sitting, and a disk without room for it is found before any work is done. The model of
 * a run that this one replaces stays until a new one takes its place. */
Status save_begin(Run *run, Stepper *stepper, const Notes *notes, Error *error) {
    TRY(save_files(run, stepper, SAVE_STATE, notes, error));
    TRY(save_files(run, stepper, SAVE_METRICS, notes, error));
    bool replaces = run->folder.held && run->record.progress.step == 0;
    return replaces ? file_remove(run_folder_place(&run->folder, RUN_REPORT), error) : SCRAWL_OK;
}

/* A folder that has been removed is no failure: the next save makes another, with all the lines. */
Status save_point(const Run *run, Error *error) {
    if (!run->folder.held)
        return SCRAWL_OK;
    Buffer line = metrics_from(&run->record, run->record.history.point_count - 1);
    Status status = line.failed ? FAIL_NO_MEMORY(error, "the metrics")
                                : run_folder_append_metrics(&run->folder, line.data, line.size, error);
    buffer_free(&line);
    return status != SCRAWL_OK && run_folder_is_lost(&run->folder) ? SCRAWL_OK : status;
}

/* No content for a file that cannot be read. */
static Status read_metrics(const Run *run, Buffer *lines, Error *error) {
    if (file_read(run_folder_place(&run->folder, RUN_METRICS), SIZE_MAX, lines, NULL) == SCRAWL_NO_MEMORY)
        return FAIL_NO_MEMORY(error, "the metrics");
    return SCRAWL_OK;
}

Status save_repair(Run *run, const Notes *notes, Error *error) {
    if (!run->folder.held)
        return SCRAWL_OK;
    Model *model;
    Place place = run_folder_place(&run->folder, RUN_MODEL);
    int files = model_file_open(place, run->record.settings.recorder, &model, NULL) ? SAVE_MODEL : 0;
    model_free(model);
    Buffer found;
    TRY(read_metrics(run, &found, error));
    Buffer lines = metrics_from(&run->record, 0);
    files |= strcmp(buffer_text(&found), buffer_text(&lines)) != 0 ? SAVE_METRICS : 0;
    buffer_free(&found);
    buffer_free(&lines);
    TRY(save_files(run, NULL, files, notes, error));
    if (files & SAVE_MODEL)
        note(notes, "%s was missing or damaged, and is rebuilt from the state", printable(place.path).text);
    return SCRAWL_OK;
}

Status save_read(Place place, const Settings *asked, Run *run, Safetensors **state, Error *error) {
    TRY(state_file_open(place, asked ? asked->recorder : NULL, state, &run->model, error));
    return record_file_read(*state, &run->model->settings, &run->record, error);
}

Status save_read_metrics(Run *run, Error *error) {
    Buffer lines;
    TRY(read_metrics(run, &lines, error));
    Status status = history_read_earlier(&run->record.history, buffer_text(&lines), error);
    buffer_free(&lines);
    return status;
}

Status save_read_arrays(const Safetensors *state, const Model *model, Stepper *stepper, Error *error) {
    StateArray arrays[STATE_ARRAYS];
    stepper_state(stepper, arrays);
    for (int i = 0; i < STATE_ARRAYS; i++)
        TRY(state_file_read_array(state, model, arrays[i].name, arrays[i].values, error));
    return SCRAWL_OK;
}
