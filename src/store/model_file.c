#include "store/model_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/printable.h"
#include "text/limits.h"

#define SETTING_PREFIX "setting."
#define VOCABULARY_KEY "vocabulary"
#define RECORDER_KEY "recorder"

static const FileKind MODEL_KIND = {"model", 1};

typedef struct {
    char text[2 * PARAMETER_NAME_SIZE];
} Name;

static Name prefixed(const char *prefix, const char *name) {
    Name joined;
    snprintf(joined.text, sizeof joined.text, "%s%s", prefix, name);
    return joined;
}

static bool all_finite(const float *values, size_t count) {
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) < INFINITY;
    return finite;
}

bool model_file_stores(const Setting *row, const Settings *settings) {
    Settings defaults;
    settings_defaults(&defaults);
    return (row->group & SCRAWL_GROUP_ALL) && !(row->optional && setting_equal(row, settings, &defaults));
}

void model_file_add_description(SafetensorsWriter *writer, const Model *model) {
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        if (model_file_stores(row, &model->settings))
            safetensors_add_text(writer, prefixed(SETTING_PREFIX, row->name).text,
                                 setting_format(row, &model->settings).text);
    if (recorder_of(&model->settings) != &TRANSFORMER)
        safetensors_add_text(writer, RECORDER_KEY, model->settings.recorder->name);
    Buffer symbols = {0};
    for (int id = 0; id < model->tokenizer.size; id++)
        buffer_printf(&symbols, "%s%" PRIu32, id ? " " : "", model->tokenizer.symbols[id]);
    safetensors_add_text(writer, VOCABULARY_KEY, buffer_text(&symbols));
    writer->failed |= symbols.failed;
    buffer_free(&symbols);
}

void model_file_add_array(SafetensorsWriter *writer, const char *prefix, const Parameters *parameters,
                          const float *values) {
    for (int i = 0; i < parameters->count; i++) {
        const Parameter *weight = &parameters->entries[i];
        if (values == parameters->values || !parameter_is_frozen(weight))
            safetensors_add_tensor(writer, prefixed(prefix, weight->name).text, weight->rows, weight->cols,
                                   parameter_is_frozen(weight) ? weight->own : values + weight->offset);
    }
}

Status model_file_save(const Model *model, Place place, Error *error) {
    const Parameters *parameters = model->parameters;
    if (!all_finite(parameters->values, parameters->size))
        return FAIL(error, SCRAWL_DIVERGED,
                    "the weights are no longer finite, so %s was left as it was; train with a lower `lr`",
                    printable(place.path).text);
    Model spelled_out = *model;
    spelled_out.settings.ffn_width = settings_ffn_width(&model->settings);
    SafetensorsWriter writer = {0};
    model_file_add_description(&writer, &spelled_out);
    model_file_add_array(&writer, "", parameters, parameters->values);
    return safetensors_write(&writer, &MODEL_KIND, place, error);
}

/* The checksum has held by now, so a name or a value that we do not know was written on purpose. */
static Status too_new(const Safetensors *file, const char *name, const char *value, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s has the setting %s = %s, which this scrawl does not accept; it may come from a newer "
                "version, so upgrade scrawl",
                printable(safetensors_path(file)).text, printable(name).text, printable(value).text);
}

static Status read_settings(const Safetensors *file, Settings *settings, Error *error) {
    settings_defaults(settings);
    for (const char *key = NULL; (key = safetensors_next_key(file, key));) {
        if (strncmp(key, SETTING_PREFIX, strlen(SETTING_PREFIX)) != 0)
            continue;
        const char *name = key + strlen(SETTING_PREFIX), *value = safetensors_text(file, key);
        const Setting *row = setting_find(name);
        Status status = row && (row->group & SCRAWL_GROUP_ALL) ? setting_parse(row, value, settings, error)
                                                               : SCRAWL_BAD_USAGE;
        if (status != SCRAWL_OK)
            return status == SCRAWL_NO_MEMORY ? status : too_new(file, name, value, error);
    }
    return SCRAWL_OK;
}

/* Rising numbers with a space between two. False if the text is anything else. */
static bool parse_symbols(const char *text, Tokenizer *tokenizer) {
    for (int id = 0; id < tokenizer->size; id++) {
        size_t digits = strspn(text, "0123456789");
        if (digits < 1 || digits > 7 || text[digits] != (id + 1 < tokenizer->size ? ' ' : '\0'))
            return false;
        uint32_t symbol = (uint32_t)strtoul(text, NULL, 10);
        bool valid =
            tokenizer_is_bytes(tokenizer) ? symbol <= UINT8_MAX : utf8proc_codepoint_valid((int32_t)symbol);
        if (!valid || (id > 0 && symbol <= tokenizer->symbols[id - 1]))
            return false;
        tokenizer->symbols[id] = symbol;
        text += digits + 1;
    }
    return true;
}

static Status read_vocabulary(const Safetensors *file, bool bytes, Tokenizer *tokenizer, Error *error) {
    const char *text = safetensors_text(file, VOCABULARY_KEY);
    if (!text)
        return safetensors_damaged(file, error, "it has no vocabulary");
    int size = 1;
    for (const char *at = text; *at; at++)
        size += *at == ' ';
    if (size > TEXT_MAX_VOCABULARY)
        return safetensors_damaged(file, error, "its vocabulary passes the limit of %d", TEXT_MAX_VOCABULARY);
    *tokenizer = (Tokenizer){
        .symbols = calloc((size_t)size, sizeof(uint32_t)), .size = size, .kind = tokenizer_kind(bytes)};
    if (!tokenizer->symbols)
        return FAIL_NO_MEMORY(error, "the vocabulary");
    if (!parse_symbols(text, tokenizer))
        return safetensors_damaged(file, error, "its vocabulary is not a sorted list of characters");
    return SCRAWL_OK;
}

Status model_file_read_array(const Safetensors *file, const char *prefix, const Parameters *parameters,
                             float *values, Error *error) {
    for (int i = 0; i < parameters->count; i++) {
        const Parameter *weight = &parameters->entries[i];
        Name name = prefixed(prefix, weight->name);
        if (parameter_is_frozen(weight) && values != parameters->values)
            continue;
        float *target = !values ? NULL : parameter_is_frozen(weight) ? weight->own : values + weight->offset;
        TRY(safetensors_read(file, name.text, weight->rows, weight->cols, target, error));
        if (target && !all_finite(target, parameter_size(weight)))
            return safetensors_damaged(file, error, "tensor %s holds a number that is not finite", name.text);
    }
    return SCRAWL_OK;
}

/* Checks that the file holds every weight that its settings call for, before any takes memory. */
static Status check_weights(const Safetensors *file, const char *prefix, const Settings *settings,
                            int vocabulary_size, Error *error) {
    if ((size_t)settings->layers > safetensors_tensor_count(file))
        return safetensors_damaged(file, error, "it has too few tensors for %d layers", settings->layers);
    Parameters *list = NULL;
    Error cause;
    Status status = model_list_parameters(settings, vocabulary_size, &list, &cause);
    if (status == SCRAWL_NO_MEMORY)
        return FAIL(error, status, "%s", cause.message);
    if (status != SCRAWL_OK)
        return safetensors_damaged(file, error, "its settings cannot work (%s)", cause.message);
    status = model_file_read_array(file, prefix, list, NULL, error);
    scrawl_parameters_free(list);
    return status;
}

Status model_file_read_model(const Safetensors *file, const char *prefix, const Recorder *recorder,
                             Model **model, Error *error) {
    *model = NULL;
    Settings settings;
    TRY(read_settings(file, &settings, error));
    settings.recorder = recorder;
    const char *stored = safetensors_text(file, RECORDER_KEY), *given = recorder_of(&settings)->name;
    if (strcmp(stored ? stored : TRANSFORMER.name, given) != 0)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s holds a model of the kind '%s', not '%s'; open it with the program that made it",
                    printable(safetensors_path(file)).text,
                    printable(stored ? stored : TRANSFORMER.name).text, given);
    Tokenizer tokenizer = {0};
    Model *made = NULL;
    Status status = read_vocabulary(file, settings.tokenizer == TOKENIZER_BYTE, &tokenizer, error);
    if (status == SCRAWL_OK)
        status = check_weights(file, prefix, &settings, tokenizer.size, error);
    if (status == SCRAWL_OK)
        status = model_create_zeroed(&settings, &tokenizer, &made, error);
    tokenizer_free(&tokenizer);
    TRY(status);

    status = model_file_read_array(file, prefix, made->parameters, made->parameters->values, error);
    if (status == SCRAWL_OK)
        *model = made;
    else
        model_free(made);
    return status;
}

Status model_file_open(Place place, const Recorder *recorder, Model **model, Error *error) {
    Safetensors *file;
    TRY(safetensors_open(place, &MODEL_KIND, &file, error));
    Status status = model_file_read_model(file, "", recorder, model, error);
    if (status == SCRAWL_OK && safetensors_tensor_count(file) != (size_t)(*model)->parameters->count) {
        model_free(*model);
        *model = NULL;
        status = safetensors_damaged(file, error, "it has tensors that its settings do not call for");
    }
    safetensors_close(file);
    return status;
}

Status model_file_load(const char *path, const Recorder *recorder, Model **model, Error *error) {
    *model = NULL;
    if (!path_is_folder(path))
        return model_file_open(place_of(path), recorder, model, error);
    char *inside = path_join(path, MODEL_FILE_NAME);
    if (!inside)
        return FAIL_NO_MEMORY(error, "a file's name");
    Status status = path_exists(inside) ? model_file_open(place_of(inside), recorder, model, error)
                                        : FAIL(error, SCRAWL_BAD_INPUT,
                                               "the folder %s holds no " MODEL_FILE_NAME
                                               "; name the folder of a run that has saved a model",
                                               printable(path).text);
    free(inside);
    return status;
}
