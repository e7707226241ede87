#include "interop/export.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/printable.h"
#include "interop/parts.h"
#include "store/safetensors.h"

const char *architecture_name(Architecture architecture) {
    return architecture == ARCHITECTURE_LLAMA ? "Llama" : "GPT-2";
}

/* The closest settings that an architecture can express. Any later setting that changes the forward
 * pass needs a line here. */
static Settings nearest_settings(const Settings *settings, Architecture architecture) {
    bool llama = architecture == ARCHITECTURE_LLAMA;
    Settings nearest = *settings;
    nearest.pos = llama ? POS_ROPE : POS_LEARNED;
    nearest.norm = llama ? NORM_RMS : NORM_LAYER;
    nearest.ffn = llama ? FFN_SWIGLU : FFN_GELU;
    nearest.mixer = MIXER_SOFTMAX;
    nearest.residual = true;
    nearest.qk_norm = false;
    nearest.token_shift = false;
    if ((float)settings->attention_scale != (float)sqrt((double)settings->heads / settings->width))
        nearest.attention_scale = SETTING_AUTO;
    if (settings->window < settings->context) /* a longer one hides nothing */
        nearest.window = nearest.global_tokens = 0;
    return nearest;
}

/* Appends " --name value" for each setting that differs: ours to `present`, the other's to `wanted`. */
static void list_differences(const Settings *ours, const Settings *other, Buffer *present, Buffer *wanted) {
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        if (!setting_equal(row, ours, other)) {
            setting_write_flag(row, ours, present);
            setting_write_flag(row, other, wanted);
        }
    }
}

Status export_architecture(const Settings *settings, Architecture *architecture, Error *error) {
    int like_llama =
        (settings->pos == POS_ROPE) + (settings->norm == NORM_RMS) + (settings->ffn == FFN_SWIGLU);
    int like_gpt2 =
        (settings->pos == POS_LEARNED) + (settings->norm == NORM_LAYER) + (settings->ffn == FFN_GELU);
    *architecture = like_llama >= like_gpt2 ? ARCHITECTURE_LLAMA : ARCHITECTURE_GPT2;

    Settings nearest = nearest_settings(settings, *architecture);
    Buffer present = {0}, wanted = {0};
    list_differences(settings, &nearest, &present, &wanted);
    Status status = SCRAWL_OK;
    if (present.failed || wanted.failed)
        status = FAIL_NO_MEMORY(error, "a message");
    else if (present.size > 0)
        status = FAIL(error, SCRAWL_BAD_INPUT,
                      "%s, the nearest architecture, has no exact equivalent of%s; to export, train with%s",
                      architecture_name(*architecture), present.data, wanted.data);
    buffer_free(&present);
    buffer_free(&wanted);
    return status;
}

static Status check_target(const char *path, bool replace, Error *error) {
    if (path_is_folder(path))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s is a folder, where the export needs a file; choose another path",
                    printable(path).text);
    if (safetensors_is_ours(place_of(path)))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the export would replace %s, which belongs to a scrawl run; choose another path",
                    printable(path).text);
    if (!replace && path_exists(path))
        return FAIL(error, SCRAWL_BAD_INPUT, "%s exists; choose another path, or add `force` to replace it",
                    printable(path).text);
    return SCRAWL_OK;
}

static Status write_folder(const Export *job, const char *folder, bool replace, Error *error) {
    char *paths[HF_FILE_COUNT] = {0};
    Status status = SCRAWL_OK;
    for (int i = 0; i < HF_FILE_COUNT && status == SCRAWL_OK; i++) {
        paths[i] = path_join(folder, HF_FILE_NAMES[i]);
        status = paths[i] ? check_target(paths[i], replace, error) : FAIL_NO_MEMORY(error, "a file's name");
    }
    if (status == SCRAWL_OK)
        status = folder_make(folder, error);
    if (status == SCRAWL_OK)
        status = export_write_hf(job, paths, error);
    for (int i = 0; i < HF_FILE_COUNT; i++)
        free(paths[i]);
    return status;
}

static Status write_file(const Export *job, const char *path, bool replace, Error *error) {
    TRY(check_target(path, replace, error));
    TRY(folder_make_parent(path, error));
    return export_write_gguf(job, path, error);
}

Status export_model(const Model *model, ExportFormat format, const char *path, bool replace,
                    const Notes *notes, Error *error) {
    Export job = {.model = model, .format = format};
    TRY(export_architecture(&model->settings, &job.architecture, error));
    Status status = export_list_tensors(&job, error);
    if (status == SCRAWL_OK)
        status = (format == EXPORT_HF ? write_folder : write_file)(&job, path, replace, error);
    if (status == SCRAWL_OK && job.guard_count > 0)
        note(notes,
             "added %d tokens for the first bytes of non-ASCII characters, without which a foreign character "
             "in a prompt hangs llama.cpp; greedy text is unchanged, but sampling may rarely draw one",
             job.guard_count);
    arena_free(&job.arena);
    return status;
}
