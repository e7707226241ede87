/* A matrix that is read where it lies, such as in a mapped file, and widened to floats on the way. */
#ifndef KERNELS_VIEW_H
#define KERNELS_VIEW_H

#include <stddef.h>

typedef enum { STORAGE_FP32, STORAGE_FP16, STORAGE_BF16 } Storage;

/* Element (i, j) is number i * row_step + j * col_step of `data`, which need not be aligned. One of the steps
 * is 1. */
typedef struct {
    const void *data;
    Storage storage;
    size_t row_step, col_step;
} View;

/* The bytes of one element. */
static inline size_t storage_size(Storage storage) {
    return storage == STORAGE_FP32 ? 4 : 2;
}

static inline View view_transposed(View view) {
    return (View){view.data, view.storage, view.col_step, view.row_step};
}

/* The part that starts at (row, col). */
static inline View view_from(View view, size_t row, size_t col) {
    size_t skipped = row * view.row_step + col * view.col_step;
    view.data = (const char *)view.data + skipped * storage_size(view.storage);
    return view;
}

/* Writes the first rows and columns to `to` [rows, cols]. No value is rounded. */
void view_read(View view, int rows, int cols, float *to);

#endif
