#include "run/record_file.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/sizes.h"

/* Every number is stored as a double in 17 digits, which reads back exactly; a missing one as "-". */
static void put_numbers(Buffer *text, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_puts(text, text->size ? " " : "");
        if (isfinite(numbers[i]))
            buffer_printf(text, "%.17g", numbers[i]);
        else
            buffer_puts(text, "-");
    }
}

/* Reads `count` numbers, and moves `text` past them. */
static bool get_numbers(const char **text, double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char word[40];
        size_t length = *text ? strcspn(*text, " ") : 0;
        if (length == 0 || length >= sizeof word)
            return false;
        memcpy(word, *text, length);
        word[length] = '\0';
        *text += length + ((*text)[length] == ' ');
        numbers[i] = NAN;
        if (strcmp(word, "-") != 0 && !number_parse(word, &numbers[i]))
            return false;
    }
    return true;
}

static bool is_whole(double number, double max) {
    return number >= 0 && number <= max && number == floor(number);
}

typedef struct {
    char text[96];
} Key;

PRINTF_LIKE(1) static Key key(const char *format, ...) {
    Key made = {"run."};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text + 4, sizeof made.text - 4, format, arguments);
    va_end(arguments);
    return made;
}

typedef enum { AS_INT, AS_INT64, AS_SIZE, AS_UINT32, AS_DOUBLE } FieldType;

static const struct {
    const char *name;
    size_t offset;
    FieldType type;
} FIELDS[] = {
    {"step", offsetof(RunRecord, progress.step), AS_INT64},
    {"best_step", offsetof(RunRecord, progress.best_step), AS_INT64},
    {"train_loss", offsetof(RunRecord, progress.train_loss), AS_DOUBLE},
    {"val_loss", offsetof(RunRecord, progress.val_loss), AS_DOUBLE},
    {"best_val_loss", offsetof(RunRecord, progress.best_val_loss), AS_DOUBLE},
    {"seconds", offsetof(RunRecord, progress.seconds), AS_DOUBLE},
    {"val_is_subset", offsetof(RunRecord, progress.val_is_subset), AS_INT64},
    {"finished", offsetof(RunRecord, progress.finished), AS_INT64},
    {"subset_windows", offsetof(RunRecord, subset_windows), AS_SIZE},
    {"best_score", offsetof(RunRecord, best_score), AS_DOUBLE},
    {"stale_validations", offsetof(RunRecord, stale_validations), AS_INT},
    {"pending_loss", offsetof(RunRecord, pending_loss), AS_DOUBLE},
    {"text_checksum", offsetof(RunRecord, text_checksum), AS_UINT32},
    {"inputs", offsetof(RunRecord, input_count), AS_INT},
};

static double field_get(const void *field, FieldType type) {
    switch (type) {
    case AS_INT:
        return *(const int *)field;
    case AS_INT64:
        return (double)*(const int64_t *)field;
    case AS_SIZE:
        return (double)*(const size_t *)field;
    case AS_UINT32:
        return *(const uint32_t *)field;
    default:
        return *(const double *)field;
    }
}

static bool field_set(void *field, FieldType type, double value) {
    if (type != AS_DOUBLE && !is_whole(value, type == AS_UINT32 ? UINT32_MAX : INT_MAX - 1))
        return false;
    if (type == AS_INT)
        *(int *)field = (int)value;
    else if (type == AS_INT64)
        *(int64_t *)field = (int64_t)value;
    else if (type == AS_SIZE)
        *(size_t *)field = (size_t)value;
    else if (type == AS_UINT32)
        *(uint32_t *)field = (uint32_t)value;
    else
        *(double *)field = value;
    return true;
}

/* Writing */

/* Releases the text. */
static void add_buffer(SafetensorsWriter *writer, Key name, Buffer *text) {
    writer->failed |= text->failed;
    safetensors_add_text(writer, name.text, buffer_text(text));
    buffer_free(text);
}

static void add_numbers(SafetensorsWriter *writer, Key name, const double *numbers, size_t count) {
    Buffer text = {0};
    put_numbers(&text, numbers, count);
    add_buffer(writer, name, &text);
}

static void add_history(SafetensorsWriter *writer, const History *history) {
    Buffer points = {0};
    for (const HistoryPoint *p = history->points; p != NULL && p < history->points + history->point_count;
         p++)
        put_numbers(
            &points,
            (double[]){p->step, p->train_loss, p->rate, p->gradient_norm, p->val_loss, p->subset_loss}, 6);
    add_buffer(writer, key("points"), &points);
    for (int i = 0; i < history->sample_count; i++) {
        add_numbers(writer, key("sample.%d.step", i), (double[]){history->samples[i].step}, 1);
        safetensors_add_text(writer, key("sample.%d.text", i).text, history->samples[i].text);
    }
}

void record_file_add(SafetensorsWriter *writer, const RunRecord *record) {
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        double value = field_get((const char *)record + FIELDS[i].offset, FIELDS[i].type);
        add_numbers(writer, key("%s", FIELDS[i].name), &value, 1);
    }
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        const char *source = settings_given(&record->requested, row->name) ? "flag" : "preset";
        safetensors_add_text(writer, key("%s.%s", source, row->name).text,
                             setting_format(row, &record->requested).text);
    }
    safetensors_add_text(writer, "run.kernels", record->kernels);
    if (record->ranks > 1)
        add_numbers(writer, key("ranks"), (double[]){record->ranks}, 1);
    safetensors_add_text(writer, "run.directory", record->directory);
    if (record->init)
        safetensors_add_text(writer, "run.init", record->init);
    for (int i = 0; i < record->input_count; i++) {
        const TextInput *input = &record->inputs[i];
        safetensors_add_text(writer, key("input.%d.path", i).text, input->path);
        add_numbers(writer, key("input.%d.content", i),
                    (double[]){(double)input->characters, input->checksum}, 2);
    }
    add_history(writer, &record->history);
}

/* Reading */

static Status bad_key(const Safetensors *file, Key name, Error *error) {
    return safetensors_damaged(file, error, "its \"%s\" is missing or impossible", name.text);
}

static bool read_numbers(const Safetensors *file, Key name, double *numbers, size_t count) {
    const char *text = safetensors_text(file, name.text);
    return get_numbers(&text, numbers, count) && *text == '\0';
}

static Status read_text(const Safetensors *file, Key name, RunRecord *record, char **copy, Error *error) {
    const char *text = safetensors_text(file, name.text);
    if (!text)
        return bad_key(file, name, error);
    *copy = record_copy_text(record, text);
    return *copy ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the run's record");
}

static Status read_fields(const Safetensors *file, RunRecord *record, Error *error) {
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        double value;
        Key name = key("%s", FIELDS[i].name);
        if (!read_numbers(file, name, &value, 1) ||
            !field_set((char *)record + FIELDS[i].offset, FIELDS[i].type, value))
            return bad_key(file, name, error);
    }
    const scrawl_progress *progress = &record->progress;
    const Settings *settings = &record->settings;
    if (settings->steps < MAX(1, progress->step) || settings->dropout < 0 ||
        progress->best_step > progress->step || record->stale_validations > progress->step ||
        isnan(record->pending_loss) || !(progress->seconds >= 0))
        return safetensors_damaged(file, error, "its steps and settings contradict each other");
    return SCRAWL_OK;
}

/* A setting that is newer than the file was in effect as the model has it. */
static Status read_requested(const Safetensors *file, RunRecord *record, Error *error) {
    record->requested = record->settings;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        const char *flag = safetensors_text(file, key("flag.%s", row->name).text);
        const char *preset = safetensors_text(file, key("preset.%s", row->name).text);
        if ((flag && settings_set(&record->requested, row->name, flag, NULL) != SCRAWL_OK) ||
            (preset && setting_parse(row, preset, &record->requested, NULL) != SCRAWL_OK))
            return bad_key(file, key("%s.%s", flag ? "flag" : "preset", row->name), error);
    }
    return SCRAWL_OK;
}

static Status read_inputs(const Safetensors *file, RunRecord *record, Error *error) {
    if (record_text_count(record) < 1)
        return bad_key(file, key("inputs"), error);
    for (int i = 0; i < record->input_count; i++) /* before the count is trusted with memory */
        if (!safetensors_text(file, key("input.%d.path", i).text))
            return bad_key(file, key("input.%d.path", i), error);
    record->inputs = arena_take(&record->arena, (size_t)record->input_count, sizeof(TextInput));
    if (!record->inputs)
        return FAIL_NO_MEMORY(error, "the run's record");
    for (int i = 0; i < record->input_count; i++) {
        double content[2];
        Key name = key("input.%d.content", i);
        if (!read_numbers(file, name, content, 2) || !is_whole(content[0], 0x1p53) ||
            !is_whole(content[1], UINT32_MAX))
            return bad_key(file, name, error);
        record->inputs[i].characters = (size_t)content[0];
        record->inputs[i].checksum = (uint32_t)content[1];
        TRY(read_text(file, key("input.%d.path", i), record, &record->inputs[i].path, error));
    }
    return SCRAWL_OK;
}

static Status read_history(const Safetensors *file, RunRecord *record, Error *error) {
    const char *text = safetensors_text(file, "run.points");
    double steps = (double)record->progress.step, previous = 0, p[6];
    while (!text || *text) {
        if (!get_numbers(&text, p, 6) || !is_whole(p[0], steps) || p[0] <= previous ||
            isnan(p[1] + p[2] + p[3]))
            return bad_key(file, key("points"), error);
        TRY(history_add_point(&record->history, (HistoryPoint){(int)p[0], p[1], p[2], p[3], p[4], p[5]},
                              error));
        previous = p[0];
    }
    for (int i = 0; (text = safetensors_text(file, key("sample.%d.text", i).text)); i++) {
        double step;
        if (!read_numbers(file, key("sample.%d.step", i), &step, 1) || !is_whole(step, steps))
            return bad_key(file, key("sample.%d.step", i), error);
        TRY(history_add_sample(&record->history, (int)step, text, error));
    }
    return SCRAWL_OK;
}

Status record_file_read(const Safetensors *file, const Settings *settings, RunRecord *record, Error *error) {
    record->settings = *settings;
    TRY(read_fields(file, record, error));
    TRY(read_requested(file, record, error));
    char *kernels = NULL, *directory = NULL, *init = NULL;
    TRY(read_text(file, key("kernels"), record, &kernels, error));
    TRY(read_text(file, key("directory"), record, &directory, error));
    if (safetensors_text(file, "run.init"))
        TRY(read_text(file, key("init"), record, &init, error));
    double ranks = 1;
    if (safetensors_text(file, "run.ranks") &&
        !(read_numbers(file, key("ranks"), &ranks, 1) && is_whole(ranks, INT_MAX)))
        return bad_key(file, key("ranks"), error);
    record->ranks = (int)ranks;
    record->kernels = kernels;
    record->directory = directory;
    record->init = init;
    TRY(read_inputs(file, record, error));
    return read_history(file, record, error);
}
