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
    NOTE_SIZE = 320
};

/* The model on a tape, with the prompt as its one sequence. */
typedef struct {
    Tape *tape;
    Transformer transformer;
    const LayerView *layers; /* of a PASS_INSPECT */
    int count;
} Reading;

static bool has_maps(const Settings *settings) {
    return settings->mixer == MIXER_SOFTMAX;
}

/* Free reading->tape whatever the status. */
static Status reading_open(const Model *model, const Machine *machine, const int32_t *ids, int count,
                           Pass pass, Reading *reading, Error *error) {
    *reading = (Reading){.tape = tape_create(model->parameters, machine), .count = count};
    if (!reading->tape)
        return FAIL_NO_MEMORY(error, "the inspection");
    Transformer transformer =
        transformer_record(reading->tape, &model->settings, model->tokenizer.size, 1, count, pass);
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

/* Runs the model, and gives its mean loss over the characters after the first. */
static double reading_run(const Reading *reading) {
    scrawl_forward(reading->tape);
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
    const Transformer *transformer = &reading->transformer;
    inspection->guess_count = MIN(GUESSES, tokenizer->size);
    inspection->characters = arena_take(arena, reading->count, sizeof *inspection->characters);
    if (!inspection->characters)
        return FAIL_NO_MEMORY(error, "the inspection");
    for (int i = 0; i < reading->count; i++) {
        InspectedCharacter *character = &inspection->characters[i];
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

/* A head reaches the rest of the model only through its columns of the output matrix [w, w], so
 * zeroing them switches it off. `reading` runs on `copy`, which is left equal to `model`. */
static double loss_without(const InspectedHead *head, const Model *model, Model *copy,
                           const Reading *reading) {
    char name[PARAMETER_NAME_SIZE];
    snprintf(name, sizeof name, "blocks.%d.mixer.output", head->layer);
    const Parameter *output = parameters_find(copy->parameters, name);
    float *matrix = copy->parameters->values + output->offset;
    size_t size = output->cols / model->settings.heads;
    for (size_t row = 0; row < (size_t)output->rows; row++)
        memset(matrix + row * output->cols + head->index * size, 0, size * sizeof(float));
    double loss = reading_run(reading);
    memcpy(matrix, model->parameters->values + output->offset, parameter_size(output) * sizeof(float));
    return loss;
}

static Status measure_loss_rises(const InspectRequest *request, const int32_t *ids, Inspection *inspection,
                                 Error *error) {
    const Model *model = request->model;
    Model *copy;
    TRY(model_create_zeroed(&model->settings, &model->tokenizer, &copy, error));
    memcpy(copy->parameters->values, model->parameters->values, model->parameters->size * sizeof(float));
    Reading reading;
    Status status =
        reading_open(copy, request->machine, ids, inspection->count, PASS_PREDICT, &reading, error);
    for (int h = 0; status == SCRAWL_OK && h < inspection->head_count; h++)
        inspection->heads[h].loss_rise =
            loss_without(&inspection->heads[h], model, copy, &reading) - inspection->loss;
    scrawl_tape_free(reading.tape);
    model_free(copy);
    return status;
}

static const InspectedHead *choose_head(const InspectRequest *request, const Inspection *inspection) {
    const InspectedHead *chosen = NULL;
    for (int h = 0; h < inspection->head_count; h++) {
        const InspectedHead *head = &inspection->heads[h];
        bool allowed = (request->layer == ANY_PLACE || request->layer == head->layer) &&
                       (request->head == ANY_PLACE || request->head == head->index);
        if (allowed && (!chosen || head->loss_rise > chosen->loss_rise))
            chosen = head;
    }
    return chosen;
}

static Status fill_in(const InspectRequest *request, const Reading *reading, Arena *arena,
                      Inspection *inspection, Error *error) {
    const Settings *settings = &request->model->settings;
    inspection->loss = reading_run(reading);
    TRY(read_characters(reading, &request->model->tokenizer, arena, inspection, error));
    if (!has_maps(settings)) {
        inspection->no_heads_note = "Attention maps, head statistics and steps describe softmax attention, "
                                    "and this model was trained with another --mixer, so they are left out.";
        return SCRAWL_OK;
    }
    TRY(heads_read(reading->layers, settings->layers, arena, inspection, error));
    TRY(measure_loss_rises(request, tensor_ids(reading->transformer.inputs), inspection, error));
    return heads_read_steps(reading->layers, choose_head(request, inspection), arena, &inspection->steps,
                            error);
}

/* Decides how many of the prompt's `length` characters are shown, and says so if it is not all. */
static Status fit_prompt(const InspectRequest *request, size_t length, Arena *arena, Inspection *inspection,
                         Error *error) {
    const Settings *settings = &request->model->settings;
    if (length == 0)
        return FAIL(error, SCRAWL_BAD_USAGE, "the prompt is empty; give some text, as in `prompt` 'The fox'");
    int drawable =
        (int)fmax(1, sqrt(MAX_MAP_CELLS / ((double)settings->layers * settings->heads + STEP_MAPS)));
    bool too_large = has_maps(settings) && drawable < request->context;
    inspection->count = (int)MIN(length, (size_t)(too_large ? drawable : request->context));
    inspection->left_out = length - inspection->count;
    if (inspection->left_out == 0)
        return SCRAWL_OK;

    bool can_widen = !too_large && model_check_context(settings, request->context + 1, NULL) == SCRAWL_OK;
    char *cut_note = arena_take(arena, NOTE_SIZE, 1);
    if (!cut_note)
        return FAIL_NO_MEMORY(error, "the inspection");
    snprintf(cut_note, NOTE_SIZE,
             "The prompt has %zu characters and %s %d, so the model read only the last %d.%s", length,
             too_large ? "a page of this model's maps holds" : "the context is", inspection->count,
             inspection->count, can_widen ? " A larger `context` shows more." : "");
    inspection->cut_note = cut_note;
    return SCRAWL_OK;
}

static Status check_request(const InspectRequest *request, Error *error) {
    const Settings *settings = &request->model->settings;
    if (!has_maps(settings) && (request->layer != ANY_PLACE || request->head != ANY_PLACE))
        return FAIL(
            error, SCRAWL_BAD_USAGE,
            "`layer` and `head` choose a head of softmax attention, and this model has another mixer; "
            "leave them out");
    if (request->layer >= settings->layers || request->head >= settings->heads)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "in this model `layer` goes from 0 to %d, and `head` from 0 to %d", settings->layers - 1,
                    settings->heads - 1);
    return model_check_context(settings, request->context, error);
}

Status inspect_prompt(const InspectRequest *request, Arena *arena, Inspection *inspection, Error *error) {
    const Model *model = request->model;
    *inspection = (Inspection){0};
    TRY(check_request(request, error));
    int32_t *ids;
    size_t length;
    TRY(tokenizer_encode(&model->tokenizer, request->prompt, "the prompt", &ids, &length, error));
    Reading reading = {0};
    Status status = fit_prompt(request, length, arena, inspection, error);
    if (status == SCRAWL_OK)
        status = reading_open(model, request->machine, ids + inspection->left_out, inspection->count,
                              has_maps(&model->settings) ? PASS_INSPECT : PASS_PREDICT, &reading, error);
    if (status == SCRAWL_OK)
        status = fill_in(request, &reading, arena, inspection, error);
    scrawl_tape_free(reading.tape);
    free(ids);
    return status;
}
