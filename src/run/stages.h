/* The stages of a run, in the order that run.c calls them. None calls another. */
#ifndef RUN_STAGES_H
#define RUN_STAGES_H

#include "run/run.h"
#include "step/stepper.h"
#include "store/safetensors.h"

/* What a run starts from. A new model has neither. */
typedef struct {
    Safetensors *state; /* to resume */
    Model *base;        /* to fine-tune */
} Start;

/* What the loop works with. */
typedef struct {
    Machine machine;
    Model *model; /* in training; the run's model is a copy of its best */
    Stepper *stepper;
    int32_t *inputs, *targets; /* of one step */
    double time_limit;         /* seconds for this sitting; 0: none */
    int validation_interval;   /* steps; 0 without validation text */
} Trainer;

/* The settings: resume.c and fine_tune.c. */

/* Holds the requested settings against the stored ones in run->record, and takes those that may change. */
Status resume_settings(const RunRequest *request, Run *run, Error *error);

/* Gives the settings the shape of the model that request->init names. */
Status fine_tune_settings(const RunRequest *request, const Model *base, Settings *settings, Error *error);

/* The text: text.c. It sets run->corpus. A resumed run finds its text again, and checks that it is the same.
 */
Status text_read(const RunRequest *request, const Start *start, Run *run, Error *error);

/* The plan: plan.c. It leaves no auto in the record's settings, and sets the trainer's machine and limits. */
Status plan_run(const RunRequest *request, bool resuming, Run *run, Trainer *trainer, Error *error);

/* The model: fine_tune.c copies the base's weights into a new model, whose vocabulary may be larger. */
Status fine_tune_copy(const Model *base, Model *model, const Notes *notes, Error *error);

/* The loop: loop.c. It trains until the end, a stop or a failure, and saves what it should. */
Status loop_train(const RunRequest *request, Run *run, const Trainer *trainer, Error *error);

#endif
