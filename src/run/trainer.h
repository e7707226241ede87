/* A run while it trains. run.c sets it up, with resume.c or fine_tune.c; loop.c trains; save.c writes. */
#ifndef RUN_TRAINER_H
#define RUN_TRAINER_H

#include "run/folder.h"
#include "run/run.h"
#include "step/stepper.h"
#include "store/safetensors.h"

typedef struct {
    const RunRequest *request;
    Team *team; /* the request's */
    Run *run;
    RunRecord *record; /* the run's */
    RunFolder folder;  /* locked, unless the run or this rank writes nothing */

    const Corpus *corpus; /* the request's, or ... */
    Corpus loaded;        /* ... this one */
    Machine machine;
    Model *model; /* in training; run->model is a copy of its best */
    Stepper *stepper;
    int32_t *inputs, *targets; /* of one step */

    bool resuming;
    Model *base;        /* to fine-tune, until its weights are copied */
    Safetensors *state; /* to resume, until its arrays are read */

    double time_limit;       /* seconds for this sitting; 0: none */
    int validation_interval; /* steps; 0 without validation text */
    const char *divergence;  /* what to tell the report, once the run has diverged */
    double start_time, earlier_seconds, save_time;
} Trainer;

/* resume.c, in the order of use. */

/* Reads the record and the kept model, and holds the requested settings against the stored ones. */
Status resume_open(Trainer *trainer, Error *error);

/* Finds the text again, and checks that it is the same. */
Status resume_load_text(Trainer *trainer, Error *error);

/* Fills the stepper's arrays. */
Status resume_read_arrays(Trainer *trainer, Error *error);

/* fine_tune.c */

/* Loads the model to start from, and gives the run's settings its shape. */
Status fine_tune_open(Trainer *trainer, Error *error);

/* Copies its weights into the new model, whose vocabulary may be larger. */
Status fine_tune_copy(Trainer *trainer, Error *error);

/* loop.c: trains until the end, a stop or a failure, and saves what it should. `error` is not NULL. */
Status trainer_loop(Trainer *trainer, Error *error);

/* save.c: everything that a run writes. Each does nothing for a run without a folder, and on any rank
 * but 0. None is a meeting, so stepper_gather comes before a save of the state. */

/* The first save of a sitting. For a new run it clears away the files of the one that it replaces. */
Status trainer_save_start(Trainer *trainer, Error *error);

enum {
    SAVE_MODEL = 1 << RUN_MODEL,
    SAVE_METRICS = 1 << RUN_METRICS,
    SAVE_REPORT = 1 << RUN_REPORT,
    SAVE_STATE = 1 << RUN_STATE
};

/* Replaces the files in a set of those bits, each atomically. */
Status trainer_save(Trainer *trainer, int files, Error *error);

/* Adds the history's last point to metrics.jsonl. */
Status trainer_save_point(Trainer *trainer, Error *error);

#endif
