/* The stages of a run, in the order that run.c calls them. Only the loop calls another, to save. */
#ifndef RUN_STAGES_H
#define RUN_STAGES_H

#include "run/run.h"
#include "step/stepper.h"

/* What a run starts from. A new model has neither a state nor a base. */
typedef struct {
    Run *run;
    const struct Recorder *recorder;
    Safetensors *state; /* to resume */
    Model *base;        /* to fine-tune */
    Ngrams *ngrams;     /* of the text, for a new run with counts */
    double time;
} Start;

/* What the loop works with. */
typedef struct {
    const RunRequest *request;
    Run *run;
    Machine machine;
    Machine scoring; /* the same in fp32: losses and samples are those that the saved model gives */
    Model *model;    /* in training; the run's model is a copy of its best */
    Stepper *stepper;
    int32_t *inputs, *targets; /* of one step */
    double time_limit;         /* seconds for this sitting; 0: none */
    int validation_interval;   /* steps; 0 without validation text */
    double start_time, earlier_seconds, save_time;
} Trainer;

/* The settings: resume.c and fine_tune.c. */

/* Holds the requested settings against the stored ones in run->record, and takes those that may change. */
Status resume_settings(const RunRequest *request, Run *run, Error *error);

/* Gives the settings the shape of the model that request->init names. */
Status fine_tune_settings(const RunRequest *request, const Model *base, Settings *settings, Error *error);

/* The text: text.c. It sets run->corpus, and counts it. A resumed run finds its text again, which must be the
 * same. */
Status text_read(const RunRequest *request, Start *start, Run *run, Error *error);

/* The plan: plan.c. It leaves no auto in the record's settings, and sets the trainer's machine and limits. */
Status plan_run(const RunRequest *request, const Start *start, Run *run, Trainer *trainer, Error *error);

/* The model: fine_tune.c copies the base's weights into a new model, whose vocabulary may be larger. */
Status fine_tune_copy(const Model *base, Model *model, const Notes *notes, Error *error);

/* The loop: loop.c. It trains until the end, a stop or a failure, and saves what it should. */
Status loop_train(Trainer *trainer, Error *error);

/* The files: save.c and metrics.c. Nothing is written for a run whose folder is not held. */

enum { SAVE_MODEL = 1 << RUN_MODEL, SAVE_METRICS = 1 << RUN_METRICS, SAVE_STATE = 1 << RUN_STATE };

/* Replaces the files in a set of those bits, each atomically. Before the state comes stepper_gather. */
Status save_files(const Trainer *trainer, int files, Error *error);

/* The first save of a sitting. */
Status save_begin(const Trainer *trainer, Error *error);

/* For a finished run: writes the model and the metrics again where they are missing or damaged. */
Status save_repair(const Trainer *trainer, Error *error);

Status save_read_arrays(const Safetensors *state, const Model *model, Stepper *stepper, Error *error);

/* The lines of metrics.jsonl from the point `first` on. A point that waits for its validation has none yet.
 */
Buffer metrics_lines(const RunRecord *record, int first);

/* Adds the history's last point to the file, in a folder that is held. */
Status metrics_append(const Run *run, Error *error);

/* Puts the lines that are older than the state's points before those, as far as they can be read. */
Status metrics_read_earlier(Run *run, Error *error);

#endif
