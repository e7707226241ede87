#include "inspect/inspect.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "base/sizes.h"
#include "inspect/heads.h"
#include "tokens/tokens.h"

enum {
    MAX_MAP_CELLS = 1 << 23, /* over all heads: a page of up to about 20 MB */
    STEP_MAPS = 4,           /* scores, scaled, masked and weights */
    MAX_REPLAYS = 128        /* the loss rises cost about this many passes of the whole model, at most */
};

/* The model on a tape, with the prompt as its one sequence. */
typedef struct {
    Tape *tape;
    Recording transformer;
    const LayerView *layers; /* of a PASS_INSPECT */
    int count;
} Reading;

static bool has_maps(const Settings *settings) {
    return settings->mixer == MIXER_SOFTMAX && !settings->recorder;
}

/* Free reading->tape whatever the status. */
static Status reading_open(const InspectRequest *request, const int32_t *ids, int count, Reading *reading,
                           Error *error) {
    const Model *model = request->model;
    Machine machine;
    TRY(machine_for_use(&request->settings, &request->notes, &machine, error));
    Pass pass = has_maps(&model->settings) ? PASS_INSPECT : PASS_PREDICT;
    *reading = (Reading){.tape = tape_create(model->parameters, &machine), .count = count};
    if (!reading->tape)
        return FAIL_NO_MEMORY(error, "the inspection");
    Recording transformer = model_record(reading->tape, model, 1, count, pass);
    if (pass == PASS_INSPECT)
        reading->layers = heads_record_maps(reading->tape, &model->settings);
    TRY(scrawl_tape_plan(reading->tape, NULL, error));
    int32_t *inputs = scrawl_id_values(transformer.inputs), *targets = scrawl_id_values(transformer.targets);
    for (int i = 0; i < count; i++) {
        inputs[i] = ids[i];
        targets[i] = i + 1 < count ? ids[i + 1] : TOKEN_UNKNOWN;
    }
    reading->transformer = transformer;
    return SCRAWL_OK;
}

/* Over the characters after the first. */
static double mean_loss(const Reading *reading) {
    double sum = 0;
    for (int i = 0; i + 1 < reading->count; i++)
        sum += reading->transformer.losses->values[i];
    return reading->count > 1 ? sum / (reading->count - 1) : NAN;
}

static void write_label(const Tokenizer *tokenizer, int32_t id, char label[LABEL_SIZE]) {
    char text[TOKEN_MAX_BYTES + 1] = "";
    tokenizer_decode(tokenizer, id, text);
    snprintf(label, LABEL_SIZE, "%.*s", LABEL_SIZE - 1, text[0] ? printable(text).text : "\\x00");
}

/* The likeliest characters under softmax(logits). False if a logit is not finite. */
static bool read_guesses(const Tokenizer *tokenizer, const float *logits, Guess guesses[GUESSES]) {
    int best[GUESSES + 1] = {0}, count = 0;
    for (int id = 0; id < tokenizer->size; id++) {
        if (!isfinite(logits[id]))
            return false;
        int place = count;
        for (; place > 0 && logits[id] > logits[best[place - 1]]; place--)
            best[place] = best[place - 1];
        best[place] = id;
        count = MIN(count + 1, GUESSES);
    }
    double most = logits[best[0]], sum = 0;
    for (int id = 0; id < tokenizer->size; id++)
        sum += exp(logits[id] - most);
    for (int g = 0; g < count; g++) {
        write_label(tokenizer, best[g], guesses[g].label);
        guesses[g].probability = exp(logits[best[g]] - most) / sum;
    }
    return true;
}

static Status read_characters(const Reading *reading, const Tokenizer *tokenizer, Arena *arena,
                              Inspection *inspection, Error *error) {
    const Recording *transformer = &reading->transformer;
    inspection->guess_count = MIN(GUESSES, tokenizer->size);
    inspection->characters = arena_take(arena, reading->count, sizeof *inspection->characters);
    if (!inspection->characters)
        return FAIL_NO_MEMORY(error, "the inspection");
    const Tensor *evidence = scrawl_find(reading->tape, "evidence");
    inspection->has_counts = evidence != NULL;
    for (int i = 0; i < reading->count; i++) {
        InspectedCharacter *character = &inspection->characters[i];
        if (evidence) { /* a row opens with log p */
            const float *log_p = evidence->values + (size_t)i * evidence->shape.cols;
            read_guesses(tokenizer, log_p, character->counted);
            character->counted_surprise =
                i > 0 ? -(log_p - evidence->shape.cols)[tensor_ids(transformer->inputs)[i]] : NAN;
        }
        write_label(tokenizer, tensor_ids(transformer->inputs)[i], character->label);
        character->surprise = i > 0 ? transformer->losses->values[i - 1] : NAN;
        if (!read_guesses(tokenizer, transformer->logits->values + (size_t)i * tokenizer->size,
                          character->next))
            return FAIL(
                error, SCRAWL_DIVERGED,
                "the model's predictions for this prompt are not finite; train it again with a lower `lr`");
    }
    return SCRAWL_OK;
}

/* Zeroes the head's columns of its layer's output [n, heads * d], and runs the model from there on. That
 * leaves this layer and the earlier ones as they were, and spoils the later ones. */
static void measure_loss_rise(const Reading *reading, InspectedHead *head, float *kept,
                              Inspection *inspection) {
    const LayerView *view = &reading->layers[head->layer];
    float *output = view->output->values;
    size_t width = view->output->shape.cols, size = width / view->options.heads;
    memcpy(kept, output, reading->count * width * sizeof *kept);
    for (size_t row = 0; row < (size_t)reading->count; row++)
        memset(output + row * width + head->index * size, 0, size * sizeof *output);
    for (const Node *node = view->projection; node && node->previous->output != reading->transformer.losses;
         node = node->next) {
        node->op->forward(node);
        inspection->ops_replayed++;
    }
    head->loss_rise = mean_loss(reading) - inspection->loss;
    memcpy(output, kept, reading->count * width * sizeof *kept);
}

/* Every head needs a pass of its own through the layers after it, so all of them together cost
 * heads * layers / 2 passes of the model. Past MAX_REPLAYS, only the layer that was asked for is measured. */
static Status measure_loss_rises(const InspectRequest *request, const Reading *reading, Arena *arena,
                                 Inspection *inspection, Error *error) {
    float *kept = arena_take(arena, tensor_size(reading->layers[0].output), sizeof *kept);
    if (!kept)
        return FAIL_NO_MEMORY(error, "the inspection");
    int heads = request->model->settings.heads, skipped = 0;
    for (int layer = request->model->settings.layers; layer-- > 0;) {
        bool affordable = inspection->ops_replayed < MAX_REPLAYS * (size_t)reading->tape->node_count;
        skipped += !affordable;
        for (int h = 0; h < heads && (affordable || layer == request->layer); h++)
            measure_loss_rise(reading, &inspection->heads[layer * heads + h], kept, inspection);
    }
    if (skipped)
        snprintf(inspection->notes[inspection->note_count++], NOTE_SIZE,
                 "This model has too many heads to switch each off in turn, so below layer %d a loss rise is "
                 "measured only in the layer that `layer` names.",
                 skipped);
    return SCRAWL_OK;
}

static const InspectedHead *choose_head(const InspectRequest *request, const Inspection *inspection) {
    const InspectedHead *chosen = NULL;
    for (int h = 0; h < inspection->head_count; h++) {
        const InspectedHead *head = &inspection->heads[h];
        bool allowed = (request->layer == ANY_PLACE || request->layer == head->layer) &&
                       (request->head == ANY_PLACE || request->head == head->index);
        if (allowed && (!chosen || head->loss_rise > chosen->loss_rise ||
                        (isnan(chosen->loss_rise) && !isnan(head->loss_rise))))
            chosen = head;
    }
    return chosen;
}

static Status fill_in(const InspectRequest *request, const Reading *reading, Arena *arena,
                      Inspection *inspection, Error *error) {
    const Settings *settings = &request->model->settings;
    scrawl_forward(reading->tape);
    inspection->loss = mean_loss(reading);
    TRY(read_characters(reading, &request->model->tokenizer, arena, inspection, error));
    if (!reading->layers) {
        snprintf(inspection->notes[inspection->note_count++], NOTE_SIZE,
                 "Attention maps, head statistics and steps describe softmax attention, and this model was "
                 "trained with another `mixer`, so they are left out.");
        return SCRAWL_OK;
    }
    TRY(heads_read(reading->layers, settings->layers, arena, inspection, error));
    TRY(measure_loss_rises(request, reading, arena, inspection, error));
    scrawl_forward(reading->tape); /* mends the layers that were spoiled */
    return heads_read_steps(reading->layers, choose_head(request, inspection), arena, &inspection->steps,
                            error);
}

/* Decides how many of the prompt's `length` characters are shown, and says so if it is not all. */
static Status fit_prompt(const InspectRequest *request, size_t length, Inspection *inspection, Error *error) {
    const Settings *settings = &request->model->settings;
    int context = (settings_given(&request->settings, "context") ? &request->settings : settings)->context;
    TRY(model_check_context(settings, context, error));
    if (length == 0)
        return FAIL(error, SCRAWL_BAD_USAGE, "the prompt is empty; give some text, as in `prompt='The fox'`");
    int drawable =
        (int)fmax(1, sqrt(MAX_MAP_CELLS / ((double)settings->layers * settings->heads + STEP_MAPS)));
    bool too_large = has_maps(settings) && drawable < context;
    inspection->count = (int)MIN(length, (size_t)(too_large ? drawable : context));
    inspection->left_out = length - inspection->count;
    if (inspection->left_out == 0)
        return SCRAWL_OK;

    bool can_widen = !too_large && model_check_context(settings, context + 1, NULL) == SCRAWL_OK;
    snprintf(inspection->notes[inspection->note_count++], NOTE_SIZE,
             "The prompt has %zu characters and %s %d, so the model read only the last %d.%s", length,
             too_large ? "a page of this model's maps holds" : "the context is", inspection->count,
             inspection->count, can_widen ? " A larger `context` shows more." : "");
    return SCRAWL_OK;
}

Status inspect_prompt(const InspectRequest *request, Arena *arena, Inspection *inspection, Error *error) {
    const Settings *settings = &request->model->settings;
    *inspection = (Inspection){0};
    if (!has_maps(settings) && (request->layer != ANY_PLACE || request->head != ANY_PLACE))
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "`layer` and `head` choose a head of softmax attention, and this model has another mixer; "
            "leave them out");
    if (request->layer >= settings->layers || request->head >= settings->heads)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "in this model `layer` goes from 0 to %d, and `head` from 0 to %d", settings->layers - 1,
                    settings->heads - 1);
    int32_t *ids;
    size_t length;
    TRY(tokenizer_encode(&request->model->tokenizer, request->prompt, "the prompt", &ids, &length, error));
    Reading reading = {0};
    Status status = fit_prompt(request, length, inspection, error);
    if (status == SCRAWL_OK)
        status = reading_open(request, ids + inspection->left_out, inspection->count, &reading, error);
    if (status == SCRAWL_OK)
        status = fill_in(request, &reading, arena, inspection, error);
    scrawl_tape_free(reading.tape);
    free(ids);
    return status;
}
