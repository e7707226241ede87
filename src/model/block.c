/* Each of a block's two branches reads the residual stream x through a norm, and adds to it:
 *
 *   x += dropout(output(mix(norm(x))))
 *   x += dropout(down(activation(up(norm(x)))))
 */
#include "model/block.h"

#include <math.h>
#include <stdio.h>

#include "model/positions.h"

typedef struct {
    char text[2 * PARAMETER_NAME_SIZE];
} Name;

static Name name_in(const Block *block, const char *part) {
    Name name;
    snprintf(name.text, sizeof name.text, "%s.%s", block->name, part);
    return name;
}

static Tensor *gain(Tape *tape, const char *name, int width, float value) {
    return scrawl_parameter(tape, name, 1, width, (scrawl_init){SCRAWL_GAIN, value, 0});
}

Tensor *block_norm(Tape *tape, const Settings *settings, Tensor *x, const char *name) {
    if (settings->norm == NORM_NONE)
        return x;
    Tensor *weights = gain(tape, name, settings->width, 1);
    return settings->norm == NORM_LAYER ? scrawl_layer_norm(tape, x, weights)
                                        : scrawl_rms_norm(tape, x, weights);
}

static Tensor *matrix(const Block *block, const char *part, int out, const Tensor *x, double deviation) {
    return scrawl_parameter(block->tape, name_in(block, part).text, out, scrawl_tensor_shape(x).cols,
                            (scrawl_init){SCRAWL_MATRIX, 0, (float)deviation});
}

static Tensor *project(const Block *block, const char *part, int out, Tensor *x) {
    return scrawl_linear(block->tape, x, matrix(block, part, out, x, block->settings->weight_scale), NULL);
}

static Tensor *enter_branch(const Block *block, Tensor *x, const char *norm, const char *shift) {
    x = block_norm(block->tape, block->settings, x, name_in(block, norm).text);
    if (!block->settings->token_shift)
        return x;
    return scrawl_token_shift(block->tape, x,
                              gain(block->tape, name_in(block, shift).text, block->settings->width, 0.5F));
}

/* Projects a branch's result back to the stream. There are 2 * layers branches, so each starts
 * sqrt(2 * layers) times smaller, and their sum does not grow with depth. */
static Tensor *leave_branch(const Block *block, const char *part, Tensor *result, Tensor *stream) {
    const Settings *settings = block->settings;
    double deviation = settings->zero_init ? 0 : settings->weight_scale / sqrt(2.0 * settings->layers);
    Tensor *weight = matrix(block, part, settings->width, result, deviation);
    if (block->dropout == 0)
        return scrawl_linear(block->tape, result, weight, settings->residual ? stream : NULL);
    result = scrawl_dropout(block->tape, scrawl_linear(block->tape, result, weight, NULL), block->dropout);
    return settings->residual ? scrawl_add(block->tape, stream, result) : result;
}

static Tensor *shown(const Block *block, const char *part, Tensor *tensor) {
    return block->inspect ? scrawl_name(block->tape, tensor, name_in(block, part).text) : tensor;
}

static Tensor *queries_or_keys(const Block *block, const char *part, const char *norm, Tensor *x) {
    const Settings *settings = block->settings;
    x = project(block, part, settings->width, x);
    if (settings->qk_norm)
        x = scrawl_rms_norm(
            block->tape, x,
            gain(block->tape, name_in(block, norm).text, settings->width / settings->heads, 1));
    return settings->pos == POS_ROPE ? scrawl_rope(block->tape, x, settings->heads) : x;
}

scrawl_attention_options block_attention_options(const Block *block, const Tensor *q) {
    const Settings *settings = block->settings;
    return (scrawl_attention_options){
        .heads = settings->heads,
        .scale = settings->attention_scale == SETTING_AUTO ? 0 : (float)settings->attention_scale,
        .causal = true,
        .window = settings->window,
        .global_tokens = settings->global_tokens,
        .dropout = block->dropout,
        .bias = positions_bias(block->tape, settings, q, name_in(block, "mixer.bias").text),
    };
}

static Tensor *mix(const Block *block, Tensor *x) {
    Tensor *q = shown(block, "mixer.q", queries_or_keys(block, "mixer.query", "mixer.query_norm", x));
    Tensor *k = shown(block, "mixer.k", queries_or_keys(block, "mixer.key", "mixer.key_norm", x));
    Tensor *v = shown(block, "mixer.v", project(block, "mixer.value", block->settings->width, x));
    scrawl_attention_options options = block_attention_options(block, q);
    return shown(block, "mixer.mixed", scrawl_attention(block->tape, q, k, v, &options));
}

static Tensor *feed_forward(const Block *block, Tensor *x) {
    int width = settings_ffn_width(block->settings);
    Tensor *up = project(block, "ffn.up", width, x);
    if (block->settings->ffn == FFN_SWIGLU)
        return scrawl_swiglu(block->tape, project(block, "ffn.gate", width, x), up);
    return block->settings->ffn == FFN_GELU ? scrawl_gelu(block->tape, up) : scrawl_relu2(block->tape, up);
}

Tensor *block_record(const Block *block, Tensor *x) {
    Tensor *mixed = mix(block, enter_branch(block, x, "mixer.norm", "mixer.shift"));
    x = leave_branch(block, "mixer.output", mixed, x);
    Tensor *hidden = feed_forward(block, enter_branch(block, x, "ffn.norm", "ffn.shift"));
    return leave_branch(block, "ffn.down", hidden, x);
}
