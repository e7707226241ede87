/* Writing a model in the formats of other programs. */
#ifndef INTEROP_EXPORT_H
#define INTEROP_EXPORT_H

#include "base/arena.h"
#include "interop/architecture.h"

/* The work of scrawl_export. */
Status export_model(const Model *model, Format format, const char *path, bool force, const Notes *notes,
                    Error *error);

/* What the writers of the two formats share. */

enum { MAX_GUARDS = 64 }; /* a UTF-8 sequence starts with the bits 11 */

typedef struct {
    char name[PARAMETER_NAME_SIZE];
    int rows, cols; /* `rows` is 0 for a vector */
    const float *values;
} ExportTensor;

typedef struct {
    const Model *model;
    const Architecture *architecture;
    Format format;
    bool force;
    int context; /* that the file declares */
    ExportTensor *tensors;
    int count;
    uint8_t guards[MAX_GUARDS]; /* tokens after the vocabulary: see list_guards */
    int guard_count;
    Arena arena; /* holds the list and its values */
} Export;

/* Lists the model's weights under the names and in the layouts that the loader expects. */
Status export_list_tensors(Export *job, Error *error);

/* Refuses a path that holds a folder, a file of our own, or without `force` anything. */
Status export_check_target(const Export *job, const char *path, Error *error);

Status export_write_hf(const Export *job, const char *folder, Error *error);
Status export_write_gguf(const Export *job, const char *path, Error *error);

#endif
