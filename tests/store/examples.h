/* Models and files for the tests of src/store and src/interop. */
#ifndef TESTS_STORE_EXAMPLES_H
#define TESTS_STORE_EXAMPLES_H

#include "model/model.h"

#define LLAMA_SHAPE "pos=rope norm=rms ffn=swiglu "

/* Two layers, two heads, width 8, FFN width 12 and context 6, under `changes`: "name=value ...". */
Settings example_settings(const char *changes);

/* The vocabulary is "\n \\aжу中😀", or the bytes 00 0a 20 5c 61 7f ad ff. With documents, the boundary
 * stands in place of the emoji. No two weights are equal. */
Model *example_model(const char *changes);

/* Saves such a model as `name` in the test's folder, and returns the path. */
const char *example_file(const char *name, const char *changes);

/* A copy of a safetensors file with the first `before` replaced, and its checksum made right. */
const char *edited_copy(const char *path, const char *before, const char *after);

#endif
