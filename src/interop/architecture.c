#include "interop/architecture.h"

#include <math.h>

// clang-format off
const Architecture GPT2 = {
    "GPT-2", "gpt2", POS_LEARNED, NORM_LAYER, FFN_GELU,
    .blocks = {"transformer.h", "blk"},
    .outer = {{{"tokens"}, {"transformer.wte", "token_embd"}, BY_TOKEN},
              {{"positions"}, {"transformer.wpe", "position_embd"}, BY_POSITION},
              {{"norm"}, {"transformer.ln_f", "output_norm"}, GAIN | BIASED},
              {{"head"}, {"lm_head", "output"}, BY_TOKEN}},
    .block = {{{"mixer.norm"}, {"ln_1", "attn_norm"}, GAIN | BIASED},
              {{"mixer.query", "mixer.key", "mixer.value"}, {"attn.c_attn", "attn_qkv"}, TRANSPOSED | BIASED},
              {{"mixer.output"}, {"attn.c_proj", "attn_output"}, TRANSPOSED | BIASED},
              {{"ffn.norm"}, {"ln_2", "ffn_norm"}, GAIN | BIASED},
              {{"ffn.up"}, {"mlp.c_fc", "ffn_up"}, TRANSPOSED | BIASED},
              {{"ffn.down"}, {"mlp.c_proj", "ffn_down"}, TRANSPOSED | BIASED}}};

const Architecture LLAMA = {
    "Llama", "llama", POS_ROPE, NORM_RMS, FFN_SWIGLU,
    .blocks = {"model.layers", "blk"},
    .outer = {{{"tokens"}, {"model.embed_tokens", "token_embd"}, BY_TOKEN},
              {{"norm"}, {"model.norm", "output_norm"}, GAIN},
              {{"head"}, {"lm_head", "output"}, BY_TOKEN}},
    .block = {{{"mixer.norm"}, {"input_layernorm", "attn_norm"}, GAIN},
              {{"mixer.query"}, {"self_attn.q_proj", "attn_q"}, ROTATED},
              {{"mixer.key"}, {"self_attn.k_proj", "attn_k"}, ROTATED},
              {{"mixer.value"}, {"self_attn.v_proj", "attn_v"}, 0},
              {{"mixer.output"}, {"self_attn.o_proj", "attn_output"}, 0},
              {{"ffn.norm"}, {"post_attention_layernorm", "ffn_norm"}, GAIN},
              {{"ffn.gate"}, {"mlp.gate_proj", "ffn_gate"}, 0},
              {{"ffn.up"}, {"mlp.up_proj", "ffn_up"}, 0},
              {{"ffn.down"}, {"mlp.down_proj", "ffn_down"}, 0}}};
// clang-format on

static int likeness(const Settings *ours, const Architecture *other) {
    return (ours->pos == other->pos) + (ours->norm == other->norm) + (ours->ffn == other->ffn);
}

/* The closest settings that the architecture expresses. Whatever is not named here stays at the table's
 * default, which for a later setting means "as before it existed", so any other value of it is refused. */
static Settings nearest_settings(const Settings *ours, const Architecture *architecture) {
    Settings nearest;
    settings_defaults(&nearest);
    nearest.pos = architecture->pos;
    nearest.norm = architecture->norm;
    nearest.ffn = architecture->ffn;

    /* Both formats describe these. */
    nearest.layers = ours->layers;
    nearest.heads = ours->heads;
    nearest.width = ours->width;
    nearest.context = ours->context;
    nearest.ffn_width = ours->ffn_width;
    nearest.tied_head = ours->tied_head;

    /* These matter only in training. */
    nearest.dropout = ours->dropout;
    nearest.pos_scale = ours->pos_scale;
    nearest.zero_init = ours->zero_init;
    nearest.weight_scale = ours->weight_scale;
    nearest.embedding_scale = ours->embedding_scale;

    /* These values spell the default another way: the usual scale, and a window that hides nothing. */
    if ((float)ours->attention_scale == (float)sqrt((double)ours->heads / ours->width))
        nearest.attention_scale = ours->attention_scale;
    if (ours->window >= ours->context) {
        nearest.window = ours->window;
        nearest.global_tokens = ours->global_tokens;
    }
    return nearest;
}

Status architecture_of(const Model *model, const Architecture **architecture, Error *error) {
    const Settings *ours = &model->settings;
    if (ours->recorder)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the model is a program's own design, which neither GPT-2 nor Llama is known to equal; "
                    "to export, train the built-in transformer");
    const Architecture *chosen = likeness(ours, &LLAMA) >= likeness(ours, &GPT2) ? &LLAMA : &GPT2;
    Settings nearest = nearest_settings(ours, chosen);
    Buffer present = {0}, wanted = {0};
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        if (row->group == SCRAWL_GROUP_MODEL && !setting_equal(row, ours, &nearest)) {
            buffer_printf(&present, " `%s=%s`", row->name, setting_format(row, ours).text);
            buffer_printf(&wanted, " `%s=%s`", row->name, setting_format(row, &nearest).text);
        }
    }
    if (model->tokenizer.kind != &CHARACTER_TOKENS && model->tokenizer.kind != &BYTE_TOKENS) {
        buffer_puts(&present, " this tokenizer");
        buffer_puts(&wanted, " `tokenizer=char`");
    }
    Status status = SCRAWL_OK;
    if (present.failed || wanted.failed)
        status = FAIL_NO_MEMORY(error, "a message");
    else if (present.size > 0)
        status = FAIL(error, SCRAWL_BAD_INPUT,
                      "%s, the nearest architecture, has no exact equivalent of%s; to export, train with%s",
                      chosen->name, present.data, wanted.data);
    else
        *architecture = chosen;
    buffer_free(&present);
    buffer_free(&wanted);
    return status;
}
