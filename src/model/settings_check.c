/* Combinations of settings that make no sense. One that merely has no effect, such as --pos-scale
 * under RoPE, passes: a comparison may vary the setting that it depends on. */
#include <limits.h>
#include <stdio.h>

#include "base/sizes.h"
#include "model/settings.h"

/* A value is in range if it can be written and read back. */
static Status check_ranges(const Settings *settings, Error *error) {
    Settings scratch = *settings;
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++)
        TRY(setting_parse(row, setting_format(row, settings).text, &scratch, error));
    return SCRAWL_OK;
}

/* The most heads, up to those asked for, that divide the width into whole (for RoPE, even) parts. */
static int heads_that_fit(const Settings *settings) {
    int unit = settings->pos == POS_ROPE ? 2 : 1, heads = settings->heads;
    while (heads > 1 && settings->width % (heads * unit) != 0)
        heads--;
    return heads;
}

static Status check_heads(const Settings *settings, Error *error) {
    if (settings->mixer == MIXER_SGU) /* it has no heads */
        return SCRAWL_OK;
    int width = settings->width, heads = settings->heads;
    int unit = settings->pos == POS_ROPE ? 2 * heads : heads, wider = width + unit - width % unit;
    if (width % heads != 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--width %d is not divisible by --heads %d, and each head takes an equal share of it; "
                    "use --width %d or --heads %d",
                    width, heads, wider, heads_that_fit(settings));
    if (width % unit != 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--pos rope turns pairs of channels, but --width %d over --heads %d gives an odd head "
                    "size of %d; use --width %d or --pos learned",
                    width, heads, width / heads, wider);
    return SCRAWL_OK;
}

/* Names the first setting that the mixer cannot honour, and the flags that mend them all. */
static Status check_mixer(const Settings *settings, Error *error) {
    bool no_scores = settings->mixer != MIXER_SOFTMAX;
    bool no_products = settings->mixer == MIXER_ADDITIVE || settings->mixer == MIXER_SGU;
    const struct {
        bool clash;
        const char *name, *reason, *remedy;
    } rules[] = {
        {no_scores && (settings->pos == POS_ALIBI || settings->pos == POS_RELATIVE), "pos",
         "adds a bias to the scores of softmax attention", " --pos learned"},
        {no_products && settings->pos == POS_ROPE, "pos", "acts on the dot products of queries and keys",
         " --pos learned"},
        {no_products && settings->qk_norm, "qk-norm", "acts on the dot products of queries and keys",
         " --qk-norm off"},
        {no_scores && settings->window > 0, "window", "masks the scores of softmax attention", " --window 0"},
        {no_scores && settings->global_tokens > 0, "global-tokens", "unmasks scores of softmax attention",
         " --global-tokens 0"},
        {no_scores && settings->attention_scale != SETTING_AUTO, "attention-scale",
         "scales the scores of softmax attention", " --attention-scale auto"},
    };
    char remedies[128] = "";
    int first = -1, length = 0;
    for (int i = 0; i < (int)COUNT_OF(rules); i++)
        if (rules[i].clash) {
            first = first < 0 ? i : first;
            length += snprintf(remedies + length, sizeof remedies - (size_t)length, "%s", rules[i].remedy);
        }
    if (first < 0)
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_BAD_USAGE, "--%s %s %s, which --mixer %s does not have; use%s",
                rules[first].name, setting_format(setting_find(rules[first].name), settings).text,
                rules[first].reason, setting_format(setting_find("mixer"), settings).text, remedies);
}

static Status check_blocks(const Settings *settings, Error *error) {
    if (settings->global_tokens > 0 && settings->window == 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--global-tokens keeps characters visible outside a window, but there is none; add "
                    "--window N or use --global-tokens 0");
    if (settings->zero_init && !settings->residual)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "with --residual off, --zero-init makes every block put out zeros, so nothing could "
                    "be learned; use --zero-init off");
    return SCRAWL_OK;
}

static Status check_training(const Settings *settings, Error *error) {
    if ((double)settings->batch * settings->accumulate * settings->context > INT_MAX)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "a step of --batch %d, --accumulate %d and --context %d has more than %d characters; "
                    "lower one of them",
                    settings->batch, settings->accumulate, settings->context, INT_MAX);
    bool validates = settings->val[0] || settings->val_fraction > 0;
    if (settings->patience > 0 && settings_given(settings, "patience") && !validates)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--patience watches the validation loss, but --val-fraction 0 leaves none; drop one of "
                    "them, or add --val FILE");
    if (settings->tokenizer == TOKENIZER_BYTE && settings->encoding[0])
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "--tokenizer byte takes bytes unchanged, so --encoding %s cannot apply; drop one of them",
                    settings->encoding);
    return SCRAWL_OK;
}

Status settings_check(const Settings *settings, Error *error) {
    TRY(check_ranges(settings, error));
    TRY(check_mixer(settings, error));
    TRY(check_heads(settings, error));
    TRY(check_blocks(settings, error));
    return check_training(settings, error);
}
