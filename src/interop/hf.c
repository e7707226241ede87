/* A folder that transformers' AutoModelForCausalLM and AutoTokenizer load. */
#include "interop/export.h"

#include "base/json.h"
#include "store/safetensors.h"

enum { WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, CONFIG, GENERATION_CONFIG, FILE_COUNT };

static const char *const FILE_NAMES[FILE_COUNT] = {
    "model.safetensors", "tokenizer.json", "tokenizer_config.json", "config.json", "generation_config.json"};

/* Both configurations assume start and end tokens unless told that there are none. */
static json_t *gpt2_config(const Model *model) {
    const Settings *settings = &model->settings;
    // clang-format off
    return json_pack("{s[s] ss si si si si si si ss sf sf sf sf sb sn sn}",
                     "architectures", "GPT2LMHeadModel",
                     "model_type", GPT2.type,
                     "vocab_size", model->tokenizer.size,
                     "n_positions", settings->context,
                     "n_embd", settings->width,
                     "n_layer", settings->layers,
                     "n_head", settings->heads,
                     "n_inner", settings_ffn_width(settings),
                     "activation_function", "gelu_new", /* the tanh form */
                     "layer_norm_epsilon", INTEROP_NORM_EPSILON,
                     "embd_pdrop", 0.0,
                     "attn_pdrop", 0.0,
                     "resid_pdrop", 0.0,
                     "tie_word_embeddings", settings->tied_head,
                     "bos_token_id",
                     "eos_token_id");
    // clang-format on
}

static json_t *llama_config(const Model *model) {
    const Settings *settings = &model->settings;
    // clang-format off
    return json_pack("{s[s] ss si si si si si si si ss sf sf sb sn sn}",
                     "architectures", "LlamaForCausalLM",
                     "model_type", LLAMA.type,
                     "vocab_size", model->tokenizer.size,
                     "max_position_embeddings", settings->context,
                     "hidden_size", settings->width,
                     "num_hidden_layers", settings->layers,
                     "num_attention_heads", settings->heads,
                     "num_key_value_heads", settings->heads,
                     "intermediate_size", settings_ffn_width(settings),
                     "hidden_act", "silu",
                     "rms_norm_eps", INTEROP_NORM_EPSILON,
                     "rope_theta", INTEROP_ROPE_BASE,
                     "tie_word_embeddings", settings->tied_head,
                     "bos_token_id",
                     "eos_token_id");
    // clang-format on
}

static bool is_visible_latin1(uint32_t byte) {
    return (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
}

/* A ByteLevel tokenizer spells each byte as one character: a visible one as itself in Latin-1, and
 * the others, in order, as U+0100, U+0101 and so on. */
static uint32_t byte_level_character(uint32_t byte) {
    if (is_visible_latin1(byte))
        return byte;
    uint32_t character = 0x100;
    for (uint32_t lower = 0; lower < byte; lower++)
        character += !is_visible_latin1(lower);
    return character;
}

static json_t *token_ids(const Tokenizer *tokenizer) {
    json_t *ids = json_object();
    for (int id = 0; id < tokenizer->size; id++) {
        uint32_t symbol = tokenizer->symbols[id];
        char token[SYMBOL_MAX_BYTES + 1] = {0};
        symbol_spell(tokenizer_is_bytes(tokenizer) ? byte_level_character(symbol) : symbol, false, token);
        json_add(&ids, token, json_integer(id));
    }
    return ids;
}

/* A BPE without merges gives one token a character. The unknown token is not in the vocabulary on
 * purpose: a foreign character then raises an error that quotes it, where it would be dropped. */
static json_t *bpe_without_merges(const Tokenizer *tokenizer) {
    return json_pack("{ss ss so s[]}", "type", "BPE", "unk_token", "a character that the model never saw",
                     "vocab", token_ids(tokenizer), "merges");
}

/* Line ends and accents are normalised as our own reader does. Fuse decodes without adding spaces. */
static json_t *character_tokenizer(const Tokenizer *tokenizer) {
    // clang-format off
    return json_pack("{ss s[] s{ss s[{ss s{ss} ss} {ss}]} s{ss} so}",
                     "version", "1.0",
                     "added_tokens",
                     "normalizer", "type", "Sequence", "normalizers",
                         "type", "Replace", "pattern", "Regex", "\\r\\n?", "content", "\n",
                         "type", "NFC",
                     "decoder", "type", "Fuse",
                     "model", bpe_without_merges(tokenizer));
    // clang-format on
}

static json_t *byte_level(void) {
    return json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", false, "trim_offsets", false,
                     "use_regex", false);
}

static json_t *byte_tokenizer(const Tokenizer *tokenizer) {
    return json_pack("{ss s[] so so so}", "version", "1.0", "added_tokens", "pre_tokenizer", byte_level(),
                     "decoder", byte_level(), "model", bpe_without_merges(tokenizer));
}

/* Naming the generic class keeps AutoTokenizer from GPT-2's and Llama's own, which add tokens. */
static json_t *tokenizer_config(const Model *model) {
    // clang-format off
    return json_pack("{ss si sb s[ss]}",
                     "tokenizer_class", "PreTrainedTokenizerFast",
                     "model_max_length", model->settings.context,
                     "clean_up_tokenization_spaces", false,
                     "model_input_names", "input_ids", "attention_mask");
    // clang-format on
}

/* Takes over `json`, which is NULL if memory ran out. */
static Status write_json(const char *path, json_t *json, Error *error) {
    char *dumped = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(json);
    Buffer text = {.failed = !dumped};
    buffer_printf(&text, "%s\n", dumped ? dumped : "");
    free(dumped);
    return file_write_buffer(place_of(path), &text, error);
}

static Status write_weights(const Export *job, const char *path, Error *error) {
    SafetensorsWriter writer = {0};
    safetensors_add_text(&writer, "format", "pt");
    for (int i = 0; i < job->count; i++) {
        const ExportTensor *tensor = &job->tensors[i];
        safetensors_add_tensor(&writer, tensor->name, tensor->rows, tensor->cols, tensor->values);
    }
    return safetensors_write(&writer, NULL, place_of(path), error);
}

/* Without a max_length, the pipeline adds 256 tokens to any prompt, and so runs off GPT-2's positions.
 * Llama needs none, and must not inherit that of an export which it replaces. A user's own file stays. */
static Status write_generation_config(const Export *job, const char *path, Error *error) {
    if (job->architecture == &GPT2)
        return write_json(path, json_pack("{si}", "max_length", job->context), error);
    json_t *old = job->force ? json_load_file(path, 0, NULL) : NULL;
    bool ours = json_object_size(old) == 1 && json_object_get(old, "max_length");
    json_decref(old);
    return ours ? file_remove(place_of(path), error) : SCRAWL_OK;
}

/* The configuration goes first and comes back last, so a folder that is half replaced does not load. */
Status export_write_hf(const Export *job, const char *folder, Error *error) {
    const Model *model = job->model;
    const Tokenizer *tokenizer = &model->tokenizer;
    bool llama = job->architecture == &LLAMA;
    Path paths[FILE_COUNT];
    for (int i = 0; i < FILE_COUNT; i++) {
        paths[i] = path_in(folder, FILE_NAMES[i]);
        if (!llama || i != GENERATION_CONFIG)
            TRY(export_check_target(job, paths[i].text, error));
    }
    TRY(folder_make(folder, error));
    TRY(file_remove(place_of(paths[CONFIG].text), error));
    TRY(write_weights(job, paths[WEIGHTS].text, error));
    TRY(write_json(paths[TOKENIZER].text,
                   tokenizer_is_bytes(tokenizer) ? byte_tokenizer(tokenizer) : character_tokenizer(tokenizer),
                   error));
    TRY(write_json(paths[TOKENIZER_CONFIG].text, tokenizer_config(model), error));
    TRY(write_generation_config(job, paths[GENERATION_CONFIG].text, error));
    return write_json(paths[CONFIG].text, llama ? llama_config(model) : gpt2_config(model), error);
}
