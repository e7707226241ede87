#include "model/lora.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "base/sizes.h"

static const char BETWEEN[] = ", ";

static bool lists(const char *list, const char *word) {
    for (size_t length; *(list += strspn(list, BETWEEN)); list += length) {
        length = strcspn(list, BETWEEN);
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

static bool is_target(const Settings *settings, const Tensor *weight) {
    const char *targets = settings->lora_targets;
    return !targets[strspn(targets, BETWEEN)] || lists(targets, strrchr(weight->name, '.') + 1);
}

/* A table is AdamW's. Muon would give A and B steps of a fixed size, which is no such step of B A. */
static Tensor *factor(Tape *tape, const Tensor *weight, char letter, int rows, int cols, float deviation) {
    char name[2 * PARAMETER_NAME_SIZE];
    snprintf(name, sizeof name, "%s.lora_%c", weight->name, letter);
    return scrawl_parameter(tape, name, rows, cols, (scrawl_init){SCRAWL_TABLE, 0, deviation});
}

/* A has the deviation of peft's, which is uniform within 1 / sqrt(in). */
void lora_adapt(Tape *tape, const Settings *settings, LinearLayer *layer) {
    const Tensor *weight = layer->weight;
    if (!weight || !is_target(settings, weight))
        return;
    int out = weight->shape.rows, in = weight->shape.cols;
    layer->lora_a = factor(tape, weight, 'a', settings->lora, in, 1 / sqrtf(3 * (float)in));
    layer->lora_b = factor(tape, weight, 'b', out, settings->lora, 0);
    layer->lora_scale = (float)settings_lora_scale(settings);
}

void lora_check_targets(Tape *tape, const Settings *settings, const char *block) {
    static const char *const matrices[] = {"mixer.query", "mixer.key", "mixer.value", "mixer.output",
                                           "mixer.gate",  "ffn.gate",  "ffn.up",      "ffn.down"};
    char present[64] = "", name[2 * PARAMETER_NAME_SIZE], targets[sizeof settings->lora_targets], *rest;
    for (size_t i = 0, length = 0; i < COUNT_OF(matrices); i++) {
        const char *part = strchr(matrices[i], '.') + 1;
        snprintf(name, sizeof name, "%s.%s", block, matrices[i]);
        if (scrawl_find(tape, name) && !lists(present, part))
            length += snprintf(present + length, sizeof present - length, "%s%s", length ? "," : "", part);
    }
    memcpy(targets, settings->lora_targets, sizeof targets);
    for (char *target = strtok_r(targets, BETWEEN, &rest); target; target = strtok_r(NULL, BETWEEN, &rest))
        if (!lists(present, target))
            tape_fail(
                tape, SCRAWL_BAD_USAGE,
                "`lora-targets` names '%s', but this model's blocks have no such matrix; choose among %s",
                printable(target).text, present);
}

bool lora_is_adapter(const char *name) {
    const char *last = strrchr(name, '.');
    return last && (strcmp(last, ".lora_a") == 0 || strcmp(last, ".lora_b") == 0);
}
