/* One function names the keys, for both directions: each field is given to the codec, which stores it and
 * hands it back, or hands back what is stored. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/sizes.h"
#include "run/record.h"

typedef struct {
    SafetensorsWriter *writer; /* or ... */
    const Safetensors *file;
    RunRecord *record;
    char key[96];       /* the one at hand */
    const char *cursor; /* in its text */
    Buffer numbers;     /* written under it so far */
    Status status;      /* the first failure to read */
    Error *error;
} Codec;

static void refuse(Codec *codec) {
    if (codec->status == SCRAWL_OK)
        codec->status =
            safetensors_damaged(codec->file, codec->error, "its \"%s\" is missing or impossible", codec->key);
}

static void need_memory(Codec *codec, bool got) {
    if (!got && codec->status == SCRAWL_OK)
        codec->status = FAIL_NO_MEMORY(codec->error, "the run's record");
}

static void end_key(Codec *codec) {
    if (codec->numbers.size)
        safetensors_add_text(codec->writer, codec->key, codec->numbers.data);
    if (codec->numbers.failed)
        codec->writer->failed = true;
    buffer_free(&codec->numbers);
}

/* Turns to the key "run.<format>". */
#define AT(...)                                                                                              \
    (end_key(codec), snprintf(codec->key, sizeof codec->key, "run." __VA_ARGS__),                            \
     codec->cursor = codec->file ? safetensors_text(codec->file, codec->key) : NULL, codec)

/* The key's next number. It is stored in 17 digits, which read back exactly; a missing one as "-". */
static double real(Codec *codec, double value) {
    if (codec->writer) {
        buffer_puts(&codec->numbers, codec->numbers.size ? " " : "");
        buffer_printf(&codec->numbers, isfinite(value) ? "%.17g" : "-", value);
        return value;
    }
    char word[40] = "";
    int used = 0;
    if (codec->cursor && sscanf(codec->cursor, "%39s%n", word, &used) == 1)
        codec->cursor += used;
    value = NAN;
    if (strcmp(word, "-") != 0 && !number_parse(word, &value))
        refuse(codec);
    return value;
}

static int64_t whole(Codec *codec, double value, double most) {
    value = real(codec, value);
    if (codec->writer || (value >= 0 && value <= most && value == floor(value)))
        return (int64_t)value;
    refuse(codec);
    return 0;
}

static char *text(Codec *codec, const char *value) {
    if (codec->writer) {
        safetensors_add_text(codec->writer, codec->key, value);
        return (char *)value;
    }
    if (!codec->cursor)
        refuse(codec);
    char *copy = record_copy_text(codec->record, codec->cursor ? codec->cursor : "");
    need_memory(codec, copy);
    return copy;
}

/* For a key that may be left out. */
static bool is_there(const Codec *codec, bool worth_storing) {
    return codec->writer ? worth_storing : codec->cursor != NULL;
}

static void code_progress(Codec *codec, RunRecord *record) {
    scrawl_progress *p = &record->progress;
    p->step = whole(AT("step"), (double)p->step, record->settings.steps);
    p->best_step = whole(AT("best_step"), (double)p->best_step, (double)p->step);
    p->train_loss = real(AT("train_loss"), p->train_loss);
    p->val_loss = real(AT("val_loss"), p->val_loss);
    p->best_val_loss = real(AT("best_val_loss"), p->best_val_loss);
    bool measured = is_there(AT("initial_val_loss"), isfinite(p->initial_val_loss));
    p->initial_val_loss = measured ? real(codec, p->initial_val_loss) : NAN;
    p->seconds = real(AT("seconds"), p->seconds);
    p->val_is_subset = whole(AT("val_is_subset"), (double)p->val_is_subset, 1);
    p->finished = whole(AT("finished"), (double)p->finished, 1);
    record->subset_windows = (size_t)whole(AT("subset_windows"), (double)record->subset_windows, INT_MAX);
    record->best_score = real(AT("best_score"), record->best_score);
    record->stale_validations =
        (int)whole(AT("stale_validations"), record->stale_validations, (double)p->step);
    record->pending_loss = real(AT("pending_loss"), record->pending_loss);
    if (is_there(AT("validation_due"), record->validation_due))
        record->validation_due = whole(codec, 1, 1);
    if (is_there(AT("kept_sample"), record->kept_sample))
        record->kept_sample = text(codec, record->kept_sample);
}

/* A state without a preset's name is from before there was that key, when these budgets told them apart. */
static const char *unnamed_preset(const Settings *requested) {
    static const int BUDGETS[] = {716800, 2150400, 3276800, 2000000};
    static const char *const NAMES[] = {"quick", "default", "best", "classic"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (requested->budget == BUDGETS[i] && !settings_given(requested, "budget"))
            return NAMES[i];
    return "";
}

/* A setting that is newer than the file was in effect as the model has it. */
static void code_request(Codec *codec, RunRecord *record) {
    static const char *const ORIGINS[] = {
        [FROM_PRESET] = "preset", [FROM_FILE] = "file", [FROM_CALLER] = "flag"};
    Settings *requested = &record->requested;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        for (Origin origin = FROM_PRESET; origin <= FROM_CALLER; origin++) {
            if (!is_there(AT("%s.%s", ORIGINS[origin], row->name),
                          origin == settings_origin(requested, row->name)))
                continue;
            if (codec->writer)
                text(codec, setting_format(row, requested).text);
            else if (setting_choose(row, codec->cursor, origin, requested, NULL) != SCRAWL_OK)
                refuse(codec);
        }
    const char *preset =
        is_there(AT("preset"), true) ? text(codec, requested->preset) : unnamed_preset(requested);
    if (codec->file && preset)
        snprintf(requested->preset, sizeof requested->preset, "%s", preset);
    record->kernels = text(AT("kernels"), record->kernels);
    record->ranks = is_there(AT("ranks"), record->ranks > 1) ? (int)whole(codec, record->ranks, INT_MAX) : 1;
    if (is_there(AT("init"), record->init))
        record->init = text(codec, record->init);
}

static void code_inputs(Codec *codec, RunRecord *record) {
    bool first_release = !is_there(AT("preset"), true);
    if (is_there(AT("skip_metrics"), record->skip_metrics) || first_release)
        record->skip_metrics = first_release || whole(codec, 1, 1);
    record->old_text_rules = !is_there(AT("text_rules"), !record->old_text_rules) || whole(codec, 2, 2) < 2;
    record->directory = text(AT("directory"), record->directory);
    record->text_checksum = (uint32_t)whole(AT("text_checksum"), record->text_checksum, UINT32_MAX);
    record->input_count = (int)whole(AT("inputs"), record->input_count, 1 << 22);
    if (record_text_count(record) < 1)
        refuse(codec);
    if (codec->file && codec->status == SCRAWL_OK) {
        record->inputs = arena_take(&record->arena, (size_t)record->input_count, sizeof(TextInput));
        need_memory(codec, record->inputs);
    }
    for (int i = 0; i < record->input_count && codec->status == SCRAWL_OK; i++) {
        TextInput *input = &record->inputs[i];
        input->path = text(AT("input.%d.path", i), input->path);
        input->characters = (size_t)whole(AT("input.%d.content", i), (double)input->characters, 0x1p53);
        input->checksum = (uint32_t)whole(codec, input->checksum, UINT32_MAX);
    }
}

static HistoryPoint code_point(Codec *codec, HistoryPoint point) {
    point.step = (int)whole(codec, point.step, (double)codec->record->progress.step);
    double *values[] = {&point.train_loss, &point.rate, &point.gradient_norm, &point.val_loss,
                        &point.subset_loss};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        *values[i] = real(codec, *values[i]);
    return point;
}

void record_file_add(SafetensorsWriter *writer, const RunRecord *record) {
    RunRecord copy = *record;
    Codec *codec = &(Codec){.writer = writer, .record = &copy};
    code_progress(codec, &copy);
    code_request(codec, &copy);
    code_inputs(codec, &copy);
    const History *history = &record->history;
    if (is_there(AT("points"), history->point_count == 0))
        text(codec, "");
    for (int i = MAX(0, history->point_count - STORED_POINTS); i < history->point_count; i++)
        code_point(codec, history->points[i]);
    for (int i = 0; i < history->sample_count; i++) {
        real(AT("sample.%d.step", i), history->samples[i].step);
        text(AT("sample.%d.text", i), history->samples[i].text);
    }
    end_key(codec);
}

static void read_history(Codec *codec, RunRecord *record) {
    int previous = 0;
    for ((void)AT("points"); codec->status == SCRAWL_OK && (!codec->cursor || *codec->cursor);) {
        HistoryPoint point = code_point(codec, (HistoryPoint){0});
        if (point.step <= previous || isnan(point.train_loss + point.rate + point.gradient_norm))
            refuse(codec);
        need_memory(codec, record_add_point(record, point, NULL) == SCRAWL_OK);
        previous = point.step;
    }
    if (record->validation_due && (previous == 0 || previous != record->progress.step))
        refuse(codec);
    for (int i = 0; codec->status == SCRAWL_OK && AT("sample.%d.text", i)->cursor; i++) {
        HistorySample sample = {.text = text(codec, NULL)};
        sample.step = (int)whole(AT("sample.%d.step", i), 0, (double)record->progress.step);
        need_memory(codec, record_add_sample(record, sample, NULL) == SCRAWL_OK);
    }
}

Status record_file_read(const Safetensors *file, const Settings *settings, RunRecord *record, Error *error) {
    Codec *codec = &(Codec){.file = file, .record = record, .error = error};
    record->settings = record->requested = *settings;
    code_progress(codec, record);
    code_request(codec, record);
    code_inputs(codec, record);
    read_history(codec, record);
    TRY(codec->status);
    if (settings->steps < 1 || settings->dropout < 0 || isnan(record->pending_loss) ||
        !(record->progress.seconds >= 0))
        return safetensors_damaged(file, error, "its steps and settings contradict each other");
    return SCRAWL_OK;
}
