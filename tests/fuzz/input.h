/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>

#include "model/model.h"

/* libFuzzer calls this, which each target defines, with every input. */
extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the run, which makes libFuzzer keep the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : requirement_failed(#condition, __FILE__, __LINE__))
_Noreturn void requirement_failed(const char *condition, const char *file, int line);

/* Whether a call succeeded. A failure must come with its status and a message. */
int succeeded(Status status, const Error *error);

/* The path of a file with these bytes, which lasts until the next call. */
const char *input_file(const void *data, size_t size);

/* Hands `reader` a safetensors file as it is, and again with its length and checksum made right:
 * hardly any mutation would get past those. */
void read_raw_and_resealed(const uint8_t *data, size_t size, void (*reader)(const char *path));

/* Scores a few tokens, and lays the model out for the export that `choice` picks. */
void use_model(const Model *model, uint64_t choice);

#endif
