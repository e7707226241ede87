/* All that is known of a run besides its arrays: what was asked, on which text, and how it went.
 * It is stored in state.safetensors. */
#ifndef RUN_RECORD_H
#define RUN_RECORD_H

#include "base/arena.h"
#include "run/history.h"
#include "scrawl/train.h"
#include "settings/settings.h"
#include "tokens/corpus.h"

typedef struct {
    Settings settings;  /* as trained: steps, dropout, threads and precision resolved, and no time */
    Settings requested; /* as asked for, before that */
    const char *init;   /* the model that it started from, or NULL */
    const char *kernels;
    int ranks; /* that trained it last */

    const char *directory; /* the working directory that relative paths start from */
    TextInput *inputs;     /* as in the corpus: the texts, and then settings.val if there is one */
    int input_count;
    uint32_t text_checksum;
    bool skip_metrics; /* as in TextOptions */

    scrawl_progress progress; /* the result, once `finished` is set */
    History history;

    size_t subset_windows; /* that a validation during training scores; 0: the whole text */
    double best_score;     /* the kept weights' loss in such a validation; NaN before the first */
    int stale_validations; /* since the best */
    bool validation_due;   /* the last point waits for a validation that a stop cut short */
    double pending_loss;   /* summed over the steps since the history's last point */

    Arena arena; /* holds the strings and the inputs */
} RunRecord;

/* The inputs that are texts to train on. */
static inline int record_text_count(const RunRecord *record) {
    return record->input_count - (record->settings.val[0] != '\0');
}

/* Whether no step is left to take, or to validate. */
static inline bool record_at_end(const RunRecord *record) {
    const Settings *settings = &record->settings;
    return !record->validation_due &&
           (record->progress.step >= settings->steps ||
            (settings->patience > 0 && record->stale_validations >= settings->patience));
}

/* A copy of `text` that lasts as long as the record, or NULL without memory. */
char *record_copy_text(RunRecord *record, const char *text);

/* Notes which text the run reads, and from where. */
Status record_set_text(RunRecord *record, const Corpus *corpus, Error *error);

/* Appends the `scrawl train` command that gives the run's bits again. It has no -o. */
void record_write_command(const RunRecord *record, Buffer *command);

/* Whether the training loss, though finite, went far above a blind guess and ends no better than one.
 * Weights that have grown huge can end at exactly that guess, when a norm overflows and puts out zeros. */
bool record_ran_away(const RunRecord *record);

/* Leaves it zeroed. */
void record_free(RunRecord *record);

#endif
