/* The weights of a Hugging Face folder, from one safetensors file or from the shards that an index names.
 * Nothing is copied: a transposed or a fused tensor is a view with other steps or another start. */
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/hub_name.h"
#include "base/sizes.h"
#include "interop/import.h"
#include "store/model_file.h"

#define INDEX_NAME MODEL_FILE_NAME ".index.json"

typedef struct {
    char type[8];
    json_int_t rows, cols;
    const char *bytes;
    size_t size;
} Mapped;

typedef struct {
    const char *folder;
    Printable name; /* of the folder */
    const Architecture *architecture;
    Pretrained *owner;
    Model *model;
    Buffer tensors; /* of Mapped */
    json_t *unused; /* from the name of each tensor that no weight has taken yet to its place there */
    Mapped tokens;  /* which a tied head may repeat */
    uLong hash;
} Reader;

/* A model that was saved without its head has no trunk in its names, so we compare names without it. */
static const char *without_trunk(const Reader *reader, const char *name) {
    size_t length = strlen(reader->architecture->trunk);
    return strncmp(name, reader->architecture->trunk, length) == 0 ? name + length : name;
}

static Status list_tensors(Reader *reader, const Safetensors *file, Error *error) {
    const char *start = pretrained_map(reader->owner, fileno(file->stream), file->size), *name;
    if (!start)
        return file_failure("map", file->name.text, errno, error);
    json_t *value;
    json_object_foreach(file->tensors, name, value) {
        StoredTensor stored;
        if (!safetensors_find(file, name, &stored) ||
            json_object_get(reader->unused, without_trunk(reader, name)))
            return safetensors_damaged(file, error, "the model has the tensor %s twice", name);
        Mapped tensor = {"", stored.rows, stored.cols, start + stored.start, stored.size};
        snprintf(tensor.type, sizeof tensor.type, "%s", stored.type);
        json_t *place = json_integer((json_int_t)(reader->tensors.size / sizeof tensor));
        buffer_append(&reader->tensors, &tensor, sizeof tensor);
        if (json_object_set_new(reader->unused, without_trunk(reader, name), place) != 0 ||
            reader->tensors.failed)
            return FAIL_NO_MEMORY(error, "a file's header");
    }
    return SCRAWL_OK;
}

static Status map_file(Reader *reader, const char *name, Error *error) {
    Path path = path_in(reader->folder, name);
    TRY(import_check_file(path.text, error));
    Safetensors *file;
    TRY(safetensors_open(place_of(path.text), NULL, &file, error));
    Status status = list_tensors(reader, file, error);
    safetensors_close(file);
    return status;
}

/* `seen` collects the names of the shards. */
static Status map_shards(Reader *reader, json_t *index, json_t *seen, Error *error) {
    const char *tensor;
    json_t *shard, *shards = json_object_get(index, "weight_map");
    json_object_foreach(shards, tensor, shard) {
        const char *name = json_is_string(shard) ? json_string_value(shard) : "";
        if (!hub_is_plain_name(name, strlen(name)))
            return FAIL(error, SCRAWL_BAD_INPUT,
                        "the " INDEX_NAME " in %s names the shard '%s', which is no plain name of a file in "
                        "that folder; do not use this copy of the model",
                        reader->name.text, printable(name).text);
        if (json_object_get(seen, name))
            continue;
        if (json_object_set(seen, name, json_true()) != 0)
            return FAIL_NO_MEMORY(error, "the list of shards");
        if (!path_exists(path_in(reader->folder, name).text))
            return FAIL(error, SCRAWL_BAD_INPUT,
                        "the folder %s lacks the shard %s; copy or download the whole model",
                        reader->name.text, printable(name).text);
        TRY(map_file(reader, name, error));
    }
    return SCRAWL_OK;
}

static Status map_files(Reader *reader, Error *error) {
    if (path_exists(path_in(reader->folder, MODEL_FILE_NAME).text))
        return map_file(reader, MODEL_FILE_NAME, error);
    if (!path_exists(path_in(reader->folder, INDEX_NAME).text))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the folder %s holds no " MODEL_FILE_NAME " and no index of shards; copy or download the "
                    "whole model, or if it has pytorch_model.bin, save it again with save_pretrained() in "
                    "transformers",
                    reader->name.text);
    json_t *index;
    TRY(import_json(reader->folder, INDEX_NAME, false, &index, error));
    json_t *seen = json_object();
    Status status = map_shards(reader, index, seen, error);
    json_decref(seen);
    json_decref(index);
    return status;
}

/* Finds a tensor, and strikes it off the unused ones. */
static const Mapped *take(Reader *reader, const char *name) {
    const json_t *place = json_object_get(reader->unused, without_trunk(reader, name));
    if (!place)
        return NULL;
    const Mapped *tensor = (const Mapped *)(const void *)reader->tensors.data + json_integer_value(place);
    json_object_del(reader->unused, without_trunk(reader, name));
    return tensor;
}

/* A number is infinite or NaN if all bits of its exponent are set, and only then does adding one to the
 * exponent carry into the sign. These masks do that for all the numbers in 64 bits at once. */
static const struct {
    const char *name;
    uint64_t exponents, ones, signs;
} TYPES[] = {[STORAGE_FP32] = {"F32", 0x7F8000007F800000, 0x0080000000800000, 0x8000000080000000},
             [STORAGE_FP16] = {"F16", 0x7C007C007C007C00, 0x0400040004000400, 0x8000800080008000},
             [STORAGE_BF16] = {"BF16", 0x7F807F807F807F80, 0x0080008000800080, 0x8000800080008000}};

static bool all_finite(const char *bytes, size_t size, Storage storage) {
    uint64_t exponents = TYPES[storage].exponents, ones = TYPES[storage].ones, word = 0;
    size_t whole = size - size % sizeof word;
    memcpy(&word, bytes + whole, size - whole);
    uint64_t carries = (word & exponents) + ones;
    for (size_t at = 0; at < whole; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        carries |= (word & exponents) + ones;
    }
    return !(carries & TYPES[storage].signs);
}

/* Both passes take a piece while it is in the cache. False if a number is not finite. */
static bool digest(Reader *reader, const Mapped *tensor, Storage storage) {
    enum { PIECE = 1 << 17 };
    for (size_t at = 0; at < tensor->size; at += PIECE) {
        size_t size = MIN(tensor->size - at, PIECE);
        reader->hash = crc32_z(reader->hash, (const Bytef *)tensor->bytes + at, size);
        if (!all_finite(tensor->bytes + at, size, storage))
            return false;
    }
    return true;
}

static Status view_link(void *context, const Link *link, Error *error) {
    Reader *reader = context;
    const Mapped *tensor = take(reader, link->name);
    if (!tensor)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the model in %s lacks the tensor %s, which its " CONFIG_NAME
                    " calls for; copy or download it again",
                    reader->name.text, link->name);
    size_t type = 0;
    while (type < COUNT_OF(TYPES) && strcmp(TYPES[type].name, tensor->type) != 0)
        type++;
    if (type == COUNT_OF(TYPES))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the model in %s has the tensor %s in %s; choose a copy in F32, F16 or BF16",
                    reader->name.text, link->name, tensor->type);
    bool vector = link->traits & VECTOR, transposed = link->traits & TRANSPOSED;
    int stacked = link->count * (vector ? link->cols : link->rows);
    int rows = vector ? 0 : transposed ? link->cols : stacked;
    int cols = vector || transposed ? stacked : link->cols;
    if (tensor->rows != rows || tensor->cols != cols)
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "the model in %s has the tensor %s in another shape than the %d x %d that its " CONFIG_NAME
            " calls for; copy or download it again",
            reader->name.text, link->name, MAX(rows, 1), cols);
    if (!digest(reader, tensor, (Storage)type))
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "the model in %s is damaged: tensor %s holds a number that is not finite; copy or download "
            "it again",
            reader->name.text, link->name);
    if (link->mapping == reader->architecture->outer)
        reader->tokens = *tensor;
    View view = {tensor->bytes, (Storage)type, (size_t)cols, 1};
    view = transposed ? view_transposed(view) : view;
    for (size_t i = 0; i < (size_t)link->count; i++)
        parameters_view(reader->model->parameters, link->weights[i],
                        vector ? view_from(view, 0, i * (size_t)link->cols)
                               : view_from(view, i * (size_t)link->rows, 0));
    return SCRAWL_OK;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Older versions of transformers saved the causal mask and RoPE's frequencies, which are no weights. */
static Status check_unused(Reader *reader, Error *error) {
    const Mapped *head = take(reader, "lm_head.weight"), *tokens = &reader->tokens;
    if (head && (head->size != tokens->size || memcmp(head->bytes, tokens->bytes, head->size) != 0))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the model in %s has an lm_head.weight of its own, though its " CONFIG_NAME
                    " ties it to the token table; set tie_word_embeddings to false there",
                    reader->name.text);
    const char *name;
    json_t *place;
    json_object_foreach(reader->unused, name, place) {
        if (!ends_with(name, ".attn.bias") && !ends_with(name, ".attn.masked_bias") &&
            !ends_with(name, "rotary_emb.inv_freq"))
            return FAIL(
                error, SCRAWL_BAD_INPUT,
                "the model in %s has the tensor %s, for which a %s language model of its sizes has no "
                "place; choose another model",
                reader->name.text, printable(name).text, reader->architecture->name);
    }
    return SCRAWL_OK;
}

Status import_weights(const char *folder, const Architecture *architecture, Pretrained *owner, Model *model,
                      uint32_t *hash, Error *error) {
    Reader reader = {folder, printable(folder), architecture, owner, model, .unused = json_object()};
    Status status = map_files(&reader, error);
    if (status == SCRAWL_OK)
        status = architecture_walk(architecture, FORMAT_HF, model, view_link, &reader, error);
    if (status == SCRAWL_OK)
        status = check_unused(&reader, error);
    *hash = (uint32_t)reader.hash;
    buffer_free(&reader.tensors);
    json_decref(reader.unused);
    return status;
}
