/* A folder that peft's PeftModel.from_pretrained puts on top of the base. */
#include "base/file.h"
#include "base/hub_name.h"
#include "interop/export.h"

typedef struct {
    const Export *job;
    json_t *ranks; /* from the name of each adapted module of a block to its rank */
} Targets;

static Status list_target(void *context, const Link *link, Error *error) {
    Targets *targets = context;
    const Model *model = targets->job->model;
    int adapted = 0;
    for (int i = 0; i < link->count; i++)
        adapted += link->weights[i] && model_adapter(model, link->weights[i], 'a');
    if (adapted)
        json_add(&targets->ranks, link->mapping->theirs[FORMAT_HF],
                 json_integer((json_int_t)adapted * model->settings.lora));
    return targets->ranks ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the adapter's description");
}

/* peft scales by alpha over the rank, so a module whose adapters are stacked gets more of both. */
static json_t *adapter_config(const Export *job, json_t *ranks) {
    const Settings *settings = &job->model->settings;
    const Pretrained *base = job->model->pretrained;
    double scale = settings_lora_scale(settings);
    json_t *modules = json_array(), *other_ranks = json_object(), *other_alphas = json_object(), *rank;
    const char *module;
    json_object_foreach(ranks, module, rank) {
        json_add(&modules, NULL, json_string(module));
        if (json_integer_value(rank) == settings->lora)
            continue;
        json_add(&other_ranks, module, json_incref(rank));
        json_add(&other_alphas, module, json_real(scale * (double)json_integer_value(rank)));
    }
    json_t *blocks = settings->train_blocks ? json_array() : json_null();
    for (int block = settings->layers - settings->train_blocks; block < settings->layers; block++)
        json_add(&blocks, NULL, json_integer(block));
    const char *repository = hub_repository(base->hub_name);
    // clang-format off
    return json_pack("{ss ss so si sf sf ss sb so so so so}",
                     "peft_type", "LORA",
                     "task_type", "CAUSAL_LM",
                     "base_model_name_or_path", json_text(repository ? repository : base->folder),
                     "r", settings->lora,
                     "lora_alpha", scale * settings->lora,
                     "lora_dropout", 0.0,
                     "bias", "none",
                     "fan_in_fan_out", job->architecture == &GPT2,
                     "target_modules", modules,
                     "layers_to_transform", blocks,
                     "rank_pattern", other_ranks,
                     "alpha_pattern", other_alphas);
    // clang-format on
}

/* The configuration goes first and comes back last, so a folder that is half replaced does not load. */
Status export_write_peft(const Export *job, const char *folder, Error *error) {
    Path weights = path_in(folder, "adapter_model.safetensors"),
         config = path_in(folder, "adapter_config.json");
    TRY(export_check_target(job, weights.text, error));
    TRY(export_check_target(job, config.text, error));
    TRY(folder_make(folder, error));
    TRY(file_remove(place_of(config.text), error));
    TRY(export_write_tensors(job, weights.text, error));
    Targets targets = {job, json_object()};
    Status status = architecture_walk(job->architecture, FORMAT_HF, job->model, list_target, &targets, error);
    if (status == SCRAWL_OK)
        status = export_write_json(config.text, adapter_config(job, targets.ranks), error);
    json_decref(targets.ranks);
    return status;
}
