/* What the writers of the two formats share. */
#ifndef INTEROP_PARTS_H
#define INTEROP_PARTS_H

#include "base/arena.h"
#include "interop/export.h"

/* The constants of our norms and rotary positions. */
#define EXPORT_NORM_EPSILON 1e-5
#define EXPORT_ROPE_BASE 10000.0

enum { MAX_GUARDS = 64 }; /* a UTF-8 sequence starts with the bits 11 */

typedef struct {
    char name[PARAMETER_NAME_SIZE];
    int rows, cols; /* `rows` is 0 for a vector */
    const float *values;
} ExportTensor;

typedef struct {
    const Model *model;
    ExportFormat format;
    Architecture architecture;
    ExportTensor *tensors;
    int count;
    uint8_t guards[MAX_GUARDS]; /* tokens after the vocabulary: see list_guards */
    int guard_count;
    Arena arena; /* holds the list and its values */
} Export;

/* Lists the model's weights under the names and in the layouts that the loader expects. */
Status export_list_tensors(Export *job, Error *error);

/* The files of a transformers folder. */
enum { HF_WEIGHTS, HF_TOKENIZER, HF_TOKENIZER_CONFIG, HF_CONFIG, HF_FILE_COUNT };
extern const char *const HF_FILE_NAMES[HF_FILE_COUNT];

Status export_write_hf(const Export *job, char *const paths[HF_FILE_COUNT], Error *error);
Status export_write_gguf(const Export *job, const char *path, Error *error);

#endif
