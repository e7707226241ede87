#include "store/model_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/sizes.h"

#define SETTING_PREFIX "setting."
#define VOCABULARY_KEY "vocabulary"
#define RECORDER_KEY "recorder"
#define NGRAMS_TENSOR "ngrams"

static const FileKind MODEL_KIND = {"model", 1}, STATE_KIND = {"state", 1};

typedef struct {
    char text[2 * PARAMETER_NAME_SIZE];
} Name;

/* "<prefix>.<name>", or the name alone. */
static Name prefixed(const char *prefix, const char *name) {
    Name joined;
    snprintf(joined.text, sizeof joined.text, "%s%s%s", prefix, *prefix ? "." : "", name);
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

void state_file_add_array(SafetensorsWriter *writer, const Model *model, const char *name,
                          const float *values) {
    const Parameters *parameters = model->parameters;
    for (int i = 0; i < parameters->count; i++) {
        const Parameter *weight = &parameters->entries[i];
        if (values == parameters->values || !parameter_is_frozen(weight))
            safetensors_add_tensor(writer, prefixed(name, weight->name).text, weight->rows, weight->cols,
                                   parameter_is_frozen(weight) ? weight->own : values + weight->offset);
    }
}

static void add_model(SafetensorsWriter *writer, const Model *model, const char *prefix) {
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        if (model_file_stores(row, &model->settings))
            safetensors_add_text(writer, prefixed("setting", row->name).text,
                                 setting_format(row, &model->settings).text);
    if (recorder_of(&model->settings) != &TRANSFORMER)
        safetensors_add_text(writer, RECORDER_KEY, model->settings.recorder->name);
    Buffer symbols = {0};
    for (int id = 0; id < model->tokenizer.size; id++)
        buffer_printf(&symbols, "%s%" PRIu32, id ? " " : "", model->tokenizer.symbols[id]);
    safetensors_add_text(writer, VOCABULARY_KEY, buffer_text(&symbols));
    writer->failed |= symbols.failed;
    buffer_free(&symbols);
    state_file_add_array(writer, model, prefix, model->parameters->values);
    if (model->ngrams)
        safetensors_add_typed(writer, NGRAMS_TENSOR, "I32", (int)model->ngrams->size, 2,
                              model->ngrams->grams);
}

Status state_file_write(SafetensorsWriter *writer, const Model *kept, Place place, Error *error) {
    add_model(writer, kept, "kept");
    return safetensors_write(writer, &STATE_KIND, place, error);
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
    add_model(&writer, &spelled_out, "");
    return safetensors_write(&writer, &MODEL_KIND, place, error);
}

/* The checksum has held by now, so a name or a value that we do not know was written on purpose. */
static Status read_settings(const Safetensors *file, Settings *settings, Error *error) {
    settings_defaults(settings);
    const char *key;
    json_t *entry;
    json_object_foreach(file->metadata, key, entry) {
        if (strncmp(key, SETTING_PREFIX, strlen(SETTING_PREFIX)) != 0)
            continue;
        const char *name = key + strlen(SETTING_PREFIX), *value = json_string_value(entry);
        const Setting *row = setting_find(name);
        Status status = row && (row->group & SCRAWL_GROUP_ALL) ? setting_parse(row, value, settings, error)
                                                               : SCRAWL_BAD_USAGE;
        if (status != SCRAWL_OK && status != SCRAWL_NO_MEMORY)
            return FAIL(
                error, SCRAWL_BAD_INPUT,
                "%s has the setting %s = %s, which this scrawl does not accept; it may come from a newer "
                "version, so upgrade scrawl",
                file->name.text, printable(name).text, printable(value).text);
        TRY(status);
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

Status state_file_read_array(const Safetensors *file, const Model *model, const char *name, float *values,
                             Error *error) {
    const Parameters *parameters = model->parameters;
    for (int i = 0; i < parameters->count; i++) {
        const Parameter *weight = &parameters->entries[i];
        Name tensor = prefixed(name, weight->name);
        if (parameter_is_frozen(weight) && values != parameters->values)
            continue;
        float *target = !values ? NULL : parameter_is_frozen(weight) ? weight->own : values + weight->offset;
        TRY(safetensors_read(file, tensor.text, weight->rows, weight->cols, target, error));
        if (target && !all_finite(target, parameter_size(weight)))
            return safetensors_damaged(file, error, "tensor %s holds a number that is not finite",
                                       tensor.text);
    }
    return SCRAWL_OK;
}

/* Checks that the file holds every weight that its settings call for, before any takes memory. */
static Status check_weights(const Safetensors *file, const char *prefix, const Settings *settings,
                            int vocabulary_size, Error *error) {
    if ((size_t)settings->layers > json_object_size(file->tensors))
        return safetensors_damaged(file, error, "it has too few tensors for %d layers", settings->layers);
    Parameters *list = NULL;
    Error cause;
    Status status = model_list_parameters(settings, vocabulary_size, &list, &cause);
    if (status == SCRAWL_NO_MEMORY)
        return FAIL(error, status, "%s", cause.message);
    if (status != SCRAWL_OK)
        return safetensors_damaged(file, error, "its settings cannot work (%s)", cause.message);
    status = state_file_read_array(file, &(Model){.parameters = list}, prefix, NULL, error);
    scrawl_parameters_free(list);
    return status;
}

static Status read_ngrams(const Safetensors *file, Model *model, Error *error) {
    json_t *shape = json_object_get(json_object_get(file->tensors, NGRAMS_TENSOR), "shape");
    int size = (int)MIN(json_integer_value(json_array_get(shape, 0)), MOST_GRAMS);
    TRY(safetensors_read_typed(file, NGRAMS_TENSOR, "I32", size, 2, NULL, error));
    if (!(model->ngrams = ngrams_new((uint32_t)size)))
        return FAIL_NO_MEMORY(error, "the model's counts");
    TRY(safetensors_read_typed(file, NGRAMS_TENSOR, "I32", size, 2, model->ngrams->grams, error));
    return ngrams_settle(model->ngrams, model->settings.ngram, model->tokenizer.size)
               ? SCRAWL_OK
               : safetensors_damaged(file, error, "its counts do not form a tree");
}

static Status read_model(const Safetensors *file, const char *prefix, const Recorder *recorder, Model **model,
                         Error *error) {
    Settings settings;
    TRY(read_settings(file, &settings, error));
    settings.recorder = recorder;
    const char *stored = safetensors_text(file, RECORDER_KEY), *given = recorder_of(&settings)->name;
    if (strcmp(stored ? stored : TRANSFORMER.name, given) != 0)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s holds a model of the kind '%s', not '%s'; open it with the program that made it",
                    file->name.text, printable(stored ? stored : TRANSFORMER.name).text, given);
    Tokenizer tokenizer = {0};
    Status status = read_vocabulary(file, settings.tokenizer == TOKENIZER_BYTE, &tokenizer, error);
    if (status == SCRAWL_OK)
        status = check_weights(file, prefix, &settings, tokenizer.size, error);
    if (status == SCRAWL_OK)
        status = model_create_zeroed(&settings, &tokenizer, model, error);
    tokenizer_free(&tokenizer);
    TRY(status);
    if (settings.ngram)
        TRY(read_ngrams(file, *model, error));
    return state_file_read_array(file, *model, prefix, (*model)->parameters->values, error);
}

/* A failure leaves both results NULL. */
static Status open_model(Place place, const FileKind *kind, const Recorder *recorder, Safetensors **file,
                         Model **model, Error *error) {
    *model = NULL;
    TRY(safetensors_open(place, kind, file, error));
    bool alone = kind == &MODEL_KIND;
    Status status = read_model(*file, alone ? "" : "kept", recorder, model, error);
    if (status == SCRAWL_OK && alone &&
        json_object_size((*file)->tensors) !=
            (size_t)(*model)->parameters->count + ((*model)->ngrams != NULL))
        status = safetensors_damaged(*file, error, "it has tensors that its settings do not call for");
    if (status != SCRAWL_OK) {
        model_free(*model);
        safetensors_close(*file);
        *model = NULL;
        *file = NULL;
    }
    return status;
}

Status state_file_open(Place place, const Recorder *recorder, Safetensors **file, Model **kept,
                       Error *error) {
    return open_model(place, &STATE_KIND, recorder, file, kept, error);
}

Status model_file_open(Place place, const Recorder *recorder, Model **model, Error *error) {
    Safetensors *file;
    TRY(open_model(place, &MODEL_KIND, recorder, &file, model, error));
    safetensors_close(file);
    return SCRAWL_OK;
}

Status model_file_load(const char *path, const Recorder *recorder, Model **model, Error *error) {
    *model = NULL;
    Path inside = path_in(path, MODEL_FILE_NAME);
    bool folder = path_is_folder(path);
    if (folder && !path_exists(inside.text))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the folder %s holds no " MODEL_FILE_NAME
                    "; name the folder of a run that has saved a model",
                    printable(path).text);
    return model_file_open(place_of(folder ? inside.text : path), recorder, model, error);
}
