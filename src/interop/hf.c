/* A folder that transformers' AutoModelForCausalLM and AutoTokenizer load. */
#include "interop/export.h"

#include "interop/config.h"
#include "store/safetensors.h"

enum { WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, CONFIG, GENERATION_CONFIG, TEMPLATE, FILE_COUNT };

static const char *const FILE_NAMES[FILE_COUNT] = {"model.safetensors",      "tokenizer.json",
                                                   "tokenizer_config.json",  "config.json",
                                                   "generation_config.json", "chat_template.jinja"};

Status export_write_json(const char *path, json_t *json, Error *error) {
    char *dumped = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(json);
    Buffer text = {.failed = !dumped};
    buffer_printf(&text, "%s\n", dumped ? dumped : "");
    free(dumped);
    return file_write_buffer(place_of(path), &text, error);
}

Status export_write_tensors(const Export *job, const char *path, Error *error) {
    SafetensorsWriter writer = {0};
    safetensors_add_text(&writer, "format", "pt");
    for (int i = 0; i < job->count; i++) {
        const ExportTensor *tensor = &job->tensors[i];
        safetensors_add_tensor(&writer, tensor->name, tensor->rows, tensor->cols, tensor->values);
    }
    return safetensors_write(&writer, NULL, place_of(path), error);
}

/* A configuration assumes start and end tokens unless it is told that there are none. */
static json_t *with_special_tokens(const Model *model, json_t *json) {
    int32_t start = export_start_token(model), ends[MAX_END_TOKENS + 2];
    int count = export_end_tokens(model, ends);
    json_t *list = count > 1 ? json_array() : count ? json_integer(ends[0]) : json_null();
    for (int i = 0; count > 1 && i < count; i++)
        json_add(&list, NULL, json_integer(ends[i]));
    start = start == TOKEN_UNKNOWN ? tokenizer_boundary(&model->tokenizer) : start; /* for an empty prompt */
    json_add(&json, "bos_token_id", start == TOKEN_UNKNOWN ? json_null() : json_integer(start));
    json_add(&json, "eos_token_id", list);
    return json;
}

/* Without a max_length, the pipeline adds 256 tokens to any prompt, and so runs off GPT-2's positions.
 * The others need none, and must not inherit that of an export which they replace. A user's own file stays.
 */
static Status write_generation_config(const Export *job, const char *path, Error *error) {
    if (job->architecture == &GPT2) {
        json_t *json = json_pack("{si}", "max_length", job->context);
        bool special = export_end_tokens(job->model, (int32_t[MAX_END_TOKENS + 2]){0}) > 0;
        return export_write_json(path, special ? with_special_tokens(job->model, json) : json, error);
    }
    json_t *old = job->force ? json_load_file(path, 0, NULL) : NULL;
    json_object_del(old, "bos_token_id");
    json_object_del(old, "eos_token_id");
    bool ours = json_object_size(old) == 1 && json_object_get(old, "max_length");
    json_decref(old);
    return ours ? file_remove(place_of(path), error) : SCRAWL_OK;
}

/* The configuration goes first and comes back last, so a folder that is half replaced does not load. */
Status export_write_hf(const Export *job, const char *folder, Error *error) {
    const Model *model = job->model;
    Path paths[FILE_COUNT];
    for (int i = 0; i < FILE_COUNT; i++) {
        paths[i] = path_in(folder, FILE_NAMES[i]);
        if (job->architecture == &GPT2 || i != GENERATION_CONFIG)
            TRY(export_check_target(job, paths[i].text, error));
    }
    TRY(folder_make(folder, error));
    TRY(file_remove(place_of(paths[CONFIG].text), error));
    TRY(file_remove(place_of(paths[TEMPLATE].text),
                    error)); /* it would override the template that we write */
    TRY(export_write_tensors(job, paths[WEIGHTS].text, error));
    TRY(export_write_json(paths[TOKENIZER].text, export_tokenizer(model), error));
    TRY(export_write_json(paths[TOKENIZER_CONFIG].text, export_tokenizer_config(job), error));
    TRY(write_generation_config(job, paths[GENERATION_CONFIG].text, error));
    Config config = {job->architecture, model->settings, model->tokenizer.size};
    config.settings.context = job->context;
    return export_write_json(paths[CONFIG].text, with_special_tokens(model, config_write(&config)), error);
}
