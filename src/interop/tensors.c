/* How our weights are rearranged on their way into another architecture's tensors. */
#include "interop/export.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/sizes.h"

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
    const float *source = parameter_values(model->parameters, weight);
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
    const Parameter *weights[MAX_STACKED] = {0};
    int count = 0;
    char name[PARAMETER_NAME_SIZE - sizeof ".weight"];
    for (; count < MAX_STACKED && mapping->ours[count]; count++) {
        snprintf(name, sizeof name, "%s%s", our_prefix, mapping->ours[count]);
        weights[count] = parameters_find(job->model->parameters, name);
    }
    if (!weights[0]) /* a tied head: both loaders then use the token table */
        return true;

    int traits = mapping->traits & ~(job->format == FORMAT_HF ? ROTATED : TRANSPOSED);
    int outputs = count * weights[0]->rows + (traits & BY_TOKEN ? job->guard_count : 0);
    if (traits & BY_POSITION)
        outputs = job->context;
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

    if (job->format == FORMAT_GGUF)
        list_guards(job);
    const Architecture *architecture = job->architecture;
    for (const Mapping *mapping = architecture->outer; listed && mapping->ours[0]; mapping++)
        listed = add_mapping(job, mapping, "", "");
    for (int layer = 0; layer < model->settings.layers; layer++) {
        char ours[32], theirs[32];
        snprintf(ours, sizeof ours, "blocks.%d.", layer);
        snprintf(theirs, sizeof theirs, "%s.%d.", architecture->blocks[job->format], layer);
        for (const Mapping *mapping = architecture->block; listed && mapping->ours[0]; mapping++)
            listed = add_mapping(job, mapping, ours, theirs);
    }
    return listed ? SCRAWL_OK : FAIL_NO_MEMORY(error, "the exported weights");
}
