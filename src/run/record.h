/* All that is known of a run besides its arrays: what was asked, on which text, and how it went.
 * It is stored in state.safetensors. */
#ifndef RUN_RECORD_H
#define RUN_RECORD_H

#include "base/arena.h"
#include "base/buffer.h"
#include "scrawl/train.h"
#include "settings/settings.h"
#include "store/safetensors.h"
#include "tokens/corpus.h"

/* One line of metrics.jsonl. There are about a hundred, and one for each validation. */
typedef struct {
    int step;             /* steps done */
    double train_loss;    /* mean since the point before */
    double rate;          /* the learning rate of this step: its share of `lr` */
    double gradient_norm; /* of this step, before clipping */
    double val_loss;      /* of the whole validation text, or NaN */
    double subset_loss;   /* of its fixed subset, or NaN. A run with a subset has val_loss only at its last
                           * and its best step, so draw the curve from this. */
} HistoryPoint;

typedef struct {
    int step;
    const char *text; /* a byte model's may be invalid UTF-8 */
} HistorySample;

typedef struct {
    HistoryPoint *points; /* by rising step */
    int point_count;
    HistorySample *samples; /* likewise */
    int sample_count;
} History;

/* A state holds no more than these latest points, so that a save does not grow with the length of the run. */
enum { STORED_POINTS = 256 };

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
    bool skip_metrics;   /* as in TextOptions */
    bool old_text_rules; /* the run began before there were documents, and keeps its split */

    scrawl_progress progress; /* the result, once `finished` is set */
    History history;          /* its samples are of the weights in training */
    const char *kept_sample;  /* NULL, or at the end a sample of the kept weights, if they are not the last */

    size_t subset_windows; /* that a validation during training scores; 0: as many as the last one */
    double best_score;     /* the kept weights' loss in such a validation; NaN before the first */
    int stale_validations; /* since the best */
    bool validation_due;   /* the last point waits for a validation that a stop cut short */
    double pending_loss;   /* summed over the steps since the history's last point */

    Arena arena; /* holds the strings and the inputs */
} RunRecord;

/* What a loss is counted by, and what the model reads, in the singular. */
static inline const char *record_loss_unit(const Settings *settings) {
    return settings->tokenizer == TOKENIZER_BYTE ? "byte" : "character";
}

static inline const char *record_token_name(const Settings *settings) {
    return settings->tokenizer == TOKENIZER_BPE ? "token" : record_loss_unit(settings);
}

/* In the training text. It turns a token's loss into a character's. */
static inline double record_characters_a_token(const RunRecord *record) {
    return record->settings.tokenizer == TOKENIZER_BPE ? record->progress.characters_per_token : 1;
}

/* The windows of the validation text that the run's results cover, at most; 0 for all. */
static inline size_t record_scored_windows(const RunRecord *record) {
    int limit = record->settings.val_limit, context = record->settings.context;
    return limit > context ? (size_t)(limit / context) : limit > 0;
}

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

Status record_add_point(RunRecord *record, HistoryPoint point, Error *error);

/* The sample's text is from record_copy_text. */
Status record_add_sample(RunRecord *record, HistorySample sample, Error *error);

/* That of the kept weights if there is one, else the last. Its text is NULL if there is none at all. */
HistorySample record_latest_sample(const RunRecord *record);

/* The point of a step, or NULL. */
HistoryPoint *record_point(const RunRecord *record, int64_t step);

/* Notes which text the run reads, and from where. */
Status record_set_text(RunRecord *record, const Corpus *corpus, Error *error);

/* Appends the `scrawl train` command that gives the run's bits again. It has no -o. */
void record_write_command(const RunRecord *record, bool pretrained, Buffer *command);

/* The loss of taking every token to be as likely as any other. */
double record_blind_guess(const RunRecord *record);

/* Whether the training loss, though finite, went far above a blind guess and ends no better than one.
 * Weights that have grown huge can end at exactly that guess, when a norm overflows and puts out zeros. */
bool record_ran_away(const RunRecord *record);

void record_free(RunRecord *record);

/* record_file.c stores a record as texts in a state's metadata, under the keys that docs/runs.md lists. */

/* Adds all but record->settings, which the file has as those of its model. */
void record_file_add(SafetensorsWriter *writer, const RunRecord *record);

/* Fills a zeroed record, which is to be freed whatever the status. `settings` are the stored model's. */
Status record_file_read(const Safetensors *file, const Settings *settings, RunRecord *record, Error *error);

#endif
