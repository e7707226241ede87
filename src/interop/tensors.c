/* Where each of our weights goes in GPT-2 and Llama, and how it is rearranged on the way. */
#include "interop/parts.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/sizes.h"

enum {
    GAIN = 1,       /* our [1, n] is their vector [n] */
    BIASED = 2,     /* they also want a bias, which is zeros */
    TRANSPOSED = 4, /* transformers stores it [in, out] (GPT-2's Conv1D); GGUF as we do */
    ROTATED = 8,    /* RoPE acts on its output, and GGUF pairs the channels differently */
    BY_TOKEN = 16,  /* it has a row for each token, and so needs one for each guard */
};

enum { MAX_STACKED = 3 };

typedef struct {
    const char *ours[MAX_STACKED]; /* several are stacked, each below the last */
    const char *theirs[2];         /* by ExportFormat */
    int traits;
} Mapping;

static const Mapping GPT2_OUTER[] = {
    {{"tokens"}, {"transformer.wte", "token_embd"}, BY_TOKEN},
    {{"positions"}, {"transformer.wpe", "position_embd"}, 0},
    {{"norm"}, {"transformer.ln_f", "output_norm"}, GAIN | BIASED},
    {{"head"}, {"lm_head", "output"}, BY_TOKEN},
};

static const Mapping GPT2_BLOCK[] = {
    {{"mixer.norm"}, {"ln_1", "attn_norm"}, GAIN | BIASED},
    {{"mixer.query", "mixer.key", "mixer.value"}, {"attn.c_attn", "attn_qkv"}, TRANSPOSED | BIASED},
    {{"mixer.output"}, {"attn.c_proj", "attn_output"}, TRANSPOSED | BIASED},
    {{"ffn.norm"}, {"ln_2", "ffn_norm"}, GAIN | BIASED},
    {{"ffn.up"}, {"mlp.c_fc", "ffn_up"}, TRANSPOSED | BIASED},
    {{"ffn.down"}, {"mlp.c_proj", "ffn_down"}, TRANSPOSED | BIASED},
};

static const Mapping LLAMA_OUTER[] = {
    {{"tokens"}, {"model.embed_tokens", "token_embd"}, BY_TOKEN},
    {{"norm"}, {"model.norm", "output_norm"}, GAIN},
    {{"head"}, {"lm_head", "output"}, BY_TOKEN},
};

static const Mapping LLAMA_BLOCK[] = {
    {{"mixer.norm"}, {"input_layernorm", "attn_norm"}, GAIN},
    {{"mixer.query"}, {"self_attn.q_proj", "attn_q"}, ROTATED},
    {{"mixer.key"}, {"self_attn.k_proj", "attn_k"}, ROTATED},
    {{"mixer.value"}, {"self_attn.v_proj", "attn_v"}, 0},
    {{"mixer.output"}, {"self_attn.o_proj", "attn_output"}, 0},
    {{"ffn.norm"}, {"post_attention_layernorm", "ffn_norm"}, GAIN},
    {{"ffn.gate"}, {"mlp.gate_proj", "ffn_gate"}, 0},
    {{"ffn.up"}, {"mlp.up_proj", "ffn_up"}, 0},
    {{"ffn.down"}, {"mlp.down_proj", "ffn_down"}, 0},
};

typedef struct {
    const Mapping *outer, *block;
    size_t outer_count, block_count;
    const char *blocks[2]; /* what a block's number follows, by ExportFormat */
} Layout;

static const Layout LAYOUTS[] = {
    [ARCHITECTURE_GPT2] =
        {GPT2_OUTER, GPT2_BLOCK, COUNT_OF(GPT2_OUTER), COUNT_OF(GPT2_BLOCK), {"transformer.h", "blk"}},
    [ARCHITECTURE_LLAMA] =
        {LLAMA_OUTER, LLAMA_BLOCK, COUNT_OF(LLAMA_OUTER), COUNT_OF(LLAMA_BLOCK), {"model.layers", "blk"}},
};

/* We and transformers rotate channel i of a head with i + d/2; llama.cpp rotates 2i with 2i + 1.
 * Moving the rows of both the query and the key matrix this way changes no q . k. */
static size_t interleaved(size_t row, size_t head_size) {
    size_t channel = row % head_size, half = head_size / 2;
    return row - channel + 2 * (channel % half) + channel / half;
}

/* Copies one of our matrices into `values`, where its first row is output number `first` of `outputs`. */
static void place(const Export *job, const Parameter *weight, int traits, size_t first, size_t outputs,
                  float *values) {
    const Model *model = job->model;
    const float *source = model->parameters->values + weight->offset;
    size_t inputs = (size_t)weight->cols, head_size = (size_t)(model->settings.width / model->settings.heads);
    for (size_t row = 0; row < (size_t)weight->rows; row++) {
        size_t out = first + (traits & ROTATED ? interleaved(row, head_size) : row);
        for (size_t in = 0; in < inputs; in++)
            values[traits & TRANSPOSED ? in * outputs + out : out * inputs + in] = source[row * inputs + in];
    }
}

/* llama.cpp's tokenizer loops for ever on a foreign character whose first byte also starts one of
 * ours, unless that byte is a token by itself. So GGUF gets each such byte as a token: a guard. */
static void list_guards(Export *job) {
    const Tokenizer *tokenizer = &job->model->tokenizer;
    for (int id = 0; id < tokenizer->size; id++) {
        char bytes[TOKEN_MAX_BYTES];
        if (tokenizer_decode(tokenizer, id, bytes) > 1 &&
            (job->guard_count == 0 || job->guards[job->guard_count - 1] != (uint8_t)bytes[0]))
            job->guards[job->guard_count++] = (uint8_t)bytes[0];
    }
}

/* A guard's row is the mean of the characters' rows. Its logit is then the mean of theirs, so it never
 * comes first, and the odds between characters stay as they were. */
static void fill_guard_rows(const Export *job, size_t width, float *values) {
    size_t characters = (size_t)job->model->tokenizer.size;
    for (size_t channel = 0; channel < width; channel++) {
        double sum = 0;
        for (size_t row = 0; row < characters; row++)
            sum += values[row * width + channel];
        for (size_t guard = 0; guard < (size_t)job->guard_count; guard++)
            values[(characters + guard) * width + channel] = (float)(sum / (double)characters);
    }
}

/* Adds a tensor of zeros to the list, and returns its values; NULL without memory. */
static float *add_tensor(Export *job, const char *stem, const char *suffix, int rows, int cols) {
    float *values = arena_take(&job->arena, (size_t)MAX(rows, 1) * (size_t)cols, sizeof(float));
    ExportTensor *tensor = &job->tensors[job->count++];
    *tensor = (ExportTensor){.rows = rows, .cols = cols, .values = values};
    snprintf(tensor->name, sizeof tensor->name, "%s.%s", stem, suffix);
    return values;
}

static bool add_mapping(Export *job, const Mapping *mapping, const char *our_prefix,
                        const char *their_prefix) {
    const Parameter *weights[MAX_STACKED];
    int count = 0;
    char name[PARAMETER_NAME_SIZE - sizeof ".weight"];
    for (; count < MAX_STACKED && mapping->ours[count]; count++) {
        snprintf(name, sizeof name, "%s%s", our_prefix, mapping->ours[count]);
        weights[count] = parameters_find(job->model->parameters, name);
    }
    if (count == 0 || !weights[0]) /* a tied head: both loaders then use the token table */
        return true;

    int traits = mapping->traits & ~(job->format == EXPORT_HF ? ROTATED : TRANSPOSED);
    int outputs = count * weights[0]->rows + (traits & BY_TOKEN ? job->guard_count : 0);
    int inputs = weights[0]->cols;
    snprintf(name, sizeof name, "%s%s", their_prefix, mapping->theirs[job->format]);
    float *values = traits & TRANSPOSED
                        ? add_tensor(job, name, "weight", inputs, outputs)
                        : add_tensor(job, name, "weight", traits & GAIN ? 0 : outputs, inputs);
    if (!values)
        return false;
    for (int i = 0; i < count; i++)
        place(job, weights[i], traits, (size_t)i * (size_t)weights[0]->rows, (size_t)outputs, values);
    if (traits & BY_TOKEN)
        fill_guard_rows(job, (size_t)inputs, values);
    return !(traits & BIASED) || add_tensor(job, name, "bias", 0, traits & GAIN ? inputs : outputs);
}

Status export_list_tensors(Export *job, Error *error) {
    const Model *model = job->model;
    TRY(memory_check(2 * model->parameters->size * sizeof(float), "the export", "use a larger machine",
                     error));
    size_t most = 2 * (size_t)model->parameters->count; /* a weight and a bias for each */
    job->tensors = arena_take(&job->arena, most, sizeof(ExportTensor));
    bool listed = job->tensors != NULL;

    if (job->format == EXPORT_GGUF)
        list_guards(job);
    const Layout *layout = &LAYOUTS[job->architecture];
    for (size_t i = 0; listed && i < layout->outer_count; i++)
        listed = add_mapping(job, &layout->outer[i], "", "");
    for (int layer = 0; layer < model->settings.layers; layer++) {
        char ours[32], theirs[32];
        snprintf(ours, sizeof ours, "blocks.%d.", layer);
        snprintf(theirs, sizeof theirs, "%s.%d.", layout->blocks[job->format], layer);
        for (size_t i = 0; listed && i < layout->block_count; i++)
            listed = add_mapping(job, &layout->block[i], ours, theirs);
    }
    return listed ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the exported weights");
}
