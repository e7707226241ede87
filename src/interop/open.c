#include "interop/open.h"

#include <string.h>

#include "base/hub_name.h"
#include "base/shell.h"
#include "interop/import.h"
#include "store/model_file.h"

/* A link or a folder of this name beside a model's file says where its base has gone. */
#define BASE_LINK "base"

static Path link_beside(const char *path) {
    const char *slash = strrchr(path, '/');
    Path link;
    snprintf(link.text, sizeof link.text, "%.*s" BASE_LINK, slash ? (int)(slash - path) + 1 : 0, path);
    return link;
}

static bool has_config(const char *folder) {
    return path_exists(path_in(folder, CONFIG_NAME).text);
}

/* Looks beside the file at `path`, in the cache of downloads, and where the base was. */
static bool find_base(const Pretrained *base, const char *path, Path *folder) {
    *folder = link_beside(path);
    if (has_config(folder->text))
        return true;
    if (hub_repository(base->hub_name) && hub_folder(base->hub_name, folder, NULL) == SCRAWL_OK &&
        has_config(folder->text))
        return true;
    *folder = path_in("", base->folder);
    return has_config(folder->text);
}

static Status base_failure(const Pretrained *base, const char *path, const char *problem, Error *error) {
    Buffer link = {0};
    shell_path(&link, link_beside(path).text);
    error_set(error, SCRAWL_BAD_INPUT,
              "%s holds only what was trained on top of %s, %s; get that model as it was, and put it back or "
              "point to its folder with: ln -sfn /FULL/PATH%s",
              printable(path).text, printable(base->hub_name[0] ? base->hub_name : base->folder).text,
              problem, printable(buffer_text(&link)).text);
    buffer_free(&link);
    return SCRAWL_BAD_INPUT;
}

/* False unless the base has each weight that the model borrows. A table of positions may be longer there. */
static bool borrow(Model *model, const Model *base) {
    for (int i = 0; i < model->parameters->count; i++) {
        Parameter *weight = &model->parameters->entries[i];
        if (!parameter_is_view(weight))
            continue;
        const Parameter *lent = parameters_find(base->parameters, weight->name);
        if (!lent || lent->cols != weight->cols || lent->rows < weight->rows)
            return false;
        weight->view = lent->view;
    }
    return true;
}

Status model_attach_base(Model *model, const char *path, Error *error) {
    if (!model_borrows(model))
        return SCRAWL_OK;
    Pretrained *pretrained = model->pretrained;
    Path folder, absolute;
    if (!find_base(pretrained, path, &folder) || !realpath(folder.text, absolute.text))
        return base_failure(pretrained, path, "which is missing", error);
    Model *base;
    uint32_t hash;
    TRY(import_base(folder.text, pretrained, &base, &hash, error));
    bool fits = hash == pretrained->hash && borrow(model, base);
    model_free(base);
    if (fits)
        return pretrained_set_text(pretrained, &pretrained->folder, absolute.text)
                   ? SCRAWL_OK
                   : FAIL_NO_MEMORY(error, "a folder's name");
    char problem[sizeof(Printable) + 80];
    snprintf(problem, sizeof problem, "but the weights in %s are others (hash %08x, not %08x)",
             printable(folder.text).text, hash, pretrained->hash);
    return base_failure(pretrained, path, problem, error);
}

Status model_find_base(const char *name, Path *place, Error *error) {
    place->text[0] = '\0';
    Path path = path_in("", name);
    if (path_is_folder(name))
        path = path_in(name,
                       path_exists(path_in(name, STATE_FILE_NAME).text) ? STATE_FILE_NAME : MODEL_FILE_NAME);
    if (hub_repository(name) || !safetensors_is_ours(place_of(path.text)))
        return SCRAWL_OK;
    Pretrained *base;
    Status status = model_file_read_base(place_of(path.text), &base, error);
    if (status == SCRAWL_OK && base && !find_base(base, path.text, place) && base->hub_name[0])
        *place = path_in("", base->hub_name);
    pretrained_free(base);
    return status;
}

static Status open_latest(const char *path, const Recorder *recorder, Model **model, Error *error) {
    Safetensors *file;
    TRY(state_file_open(place_of(path), recorder, &file, model, error));
    Status status = state_file_read_array(file, *model, "weights", (*model)->parameters->values, error);
    safetensors_close(file);
    return status;
}

static Status open_ours(const char *path, const Recorder *recorder, Model **model, Error *error) {
    TRY(safetensors_is_of_kind(place_of(path), "state") ? open_latest(path, recorder, model, error)
                                                        : model_file_load(path, recorder, model, error));
    return model_attach_base(*model, path_is_folder(path) ? path_in(path, MODEL_FILE_NAME).text : path,
                             error);
}

Status model_open(const char *name, const Recorder *recorder, Model **model, Error *error) {
    *model = NULL;
    Path path;
    TRY(hub_resolve(name, &path, error));
    bool ours = safetensors_is_ours(place_of(path_in(path.text, MODEL_FILE_NAME).text));
    if (!ours && !has_config(path.text) && path_exists(path_in(path.text, "adapter_config.json").text))
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "%s holds a PEFT adapter, which scrawl writes but does not read; name the run that it came "
            "from, or merge it into its base in peft",
            printable(name).text);
    if (!hub_repository(name) && (ours || !has_config(path.text)))
        return model_keep_if_ok(open_ours(path.text, recorder, model, error), model);
    if (recorder && recorder != &TRANSFORMER)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s holds a transformer, not a model of the kind '%s'; name one of those",
                    printable(name).text, recorder->name);
    return import_model(path.text, hub_repository(name) ? name : "", model, error);
}
