#include "autograd/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

Parameters *scrawl_parameters_new(uint64_t seed) {
    Parameters *parameters = calloc(1, sizeof *parameters);
    if (parameters)
        parameters->seed = seed;
    return parameters;
}

void scrawl_parameters_free(Parameters *parameters) {
    if (!parameters)
        return;
    free(parameters->entries);
    free(parameters->values);
    free(parameters->gradients);
    free(parameters);
}

Parameter *parameters_find(const Parameters *parameters, const char *name) {
    for (int i = 0; i < parameters->count; i++)
        if (strcmp(parameters->entries[i].name, name) == 0)
            return &parameters->entries[i];
    return NULL;
}

const char *scrawl_parameters_name(const Parameters *parameters, int index) {
    return parameters && index >= 0 && index < parameters->count ? parameters->entries[index].name : NULL;
}

float *scrawl_parameters_values(Parameters *parameters, const char *name, scrawl_shape *shape) {
    const Parameter *entry = parameters && name ? parameters_find(parameters, name) : NULL;
    bool has_values = entry && entry->offset < parameters->allocated;
    if (shape)
        *shape = has_values ? (scrawl_shape){1, entry->rows, entry->cols} : (scrawl_shape){0, 0, 0};
    return has_values ? parameters->values + entry->offset : NULL;
}

Status parameters_declare(Parameters *parameters, const char *name, int rows, int cols, scrawl_init init,
                          int *index, Error *error) {
    enum { GROWTH = 64 };
    const Parameter *known = parameters_find(parameters, name);
    *index = known ? (int)(known - parameters->entries) : parameters->count;
    if (known && (known->rows != rows || known->cols != cols))
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "parameter '%s' is [%d, %d] and cannot also be [%d, %d]; use another name", name,
                    known->rows, known->cols, rows, cols);
    if (known)
        return SCRAWL_OK;
    if (strlen(name) >= PARAMETER_NAME_SIZE)
        return FAIL(error, SCRAWL_BAD_USAGE, "parameter name '%s' is too long; use at most %d bytes", name,
                    PARAMETER_NAME_SIZE - 1);
    if (parameters->count % GROWTH == 0) {
        Parameter *entries =
            realloc(parameters->entries, (parameters->count + (size_t)GROWTH) * sizeof *entries);
        if (!entries)
            return FAIL_NO_MEMORY(error, "the list of weights");
        parameters->entries = entries;
    }
    Parameter *entry = &parameters->entries[parameters->count++];
    *entry = (Parameter){.rows = rows, .cols = cols, .init = init, .offset = parameters->size};
    memcpy(entry->name, name, strlen(name) + 1);
    parameters->size = size_add(parameters->size, size_round_up(parameter_size(entry), CACHE_LINE_FLOATS));
    return SCRAWL_OK;
}

/* Each parameter draws from the stream of its name, so two models that share a name and a seed start
 * with the same values there, whatever else differs between them. */
static void initialise(const Parameters *parameters, const Parameter *entry) {
    uint64_t stream = random_stream(parameters->seed, entry->name);
    float *values = parameters->values + entry->offset;
    for (size_t i = 0; i < parameter_size(entry); i++)
        values[i] =
            entry->init.mean +
            (entry->init.deviation != 0 ? entry->init.deviation * (float)random_normal(stream, i) : 0);
}

Status parameters_reserve(Parameters *parameters, bool with_gradients, Error *error) {
    bool grown = parameters->size > parameters->allocated;
    bool new_gradients = parameters->gradients ? grown : with_gradients;
    if (!grown && !new_gradients)
        return SCRAWL_OK;
    TRY(memory_check(size_multiply(parameters->size, (grown + new_gradients) * sizeof(float)), "the model",
                     "lower `width` or `layers`", error));
    float *values = grown ? floats_new(parameters->size) : NULL;
    float *gradients = new_gradients ? floats_new(parameters->size) : NULL;
    if ((grown && !values) || (new_gradients && !gradients)) {
        free(values);
        free(gradients);
        return FAIL_NO_MEMORY(error, "the model's weights");
    }
    float **arrays[] = {&parameters->values, &parameters->gradients}, *larger[] = {values, gradients};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        if (!larger[i])
            continue;
        if (*arrays[i])
            memcpy(larger[i], *arrays[i], parameters->allocated * sizeof(float));
        free(*arrays[i]);
        *arrays[i] = larger[i];
    }
    parameters->allocated = parameters->size;
    return SCRAWL_OK;
}

Status parameters_allocate(Parameters *parameters, bool with_gradients, Error *error) {
    size_t initialised = parameters->allocated;
    TRY(parameters_reserve(parameters, with_gradients, error));
    for (int i = 0; i < parameters->count; i++)
        if (parameters->entries[i].offset >= initialised)
            initialise(parameters, &parameters->entries[i]);
    return SCRAWL_OK;
}

size_t parameters_total(const Parameters *parameters) {
    size_t total = 0;
    for (int i = 0; i < parameters->count; i++)
        total = size_add(total, parameter_size(&parameters->entries[i]));
    return total;
}
