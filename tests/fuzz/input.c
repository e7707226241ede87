#include "fuzz/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interop/export.h"
#include "step/evaluate.h"
#include "store/reseal.h"

void requirement_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

int succeeded(Status status, const Error *error) {
    REQUIRE(status == SCRAWL_OK || (error->status == status && error->message[0]));
    return status == SCRAWL_OK;
}

static char path[] = "/tmp/scrawl-fuzz-XXXXXX";

static void remove_input_file(void) {
    unlink(path);
}

const char *input_file(const void *data, size_t size) {
    static int descriptor = -1;
    if (descriptor < 0) {
        descriptor = mkstemp(path);
        atexit(remove_input_file);
    }
    REQUIRE(pwrite(descriptor, data, size, 0) == (ssize_t)size && ftruncate(descriptor, (off_t)size) == 0);
    return path;
}

void read_raw_and_resealed(const uint8_t *data, size_t size, void (*reader)(const char *path)) {
    reader(input_file(data, size));
    char *copy = malloc(size + 1);
    REQUIRE(copy);
    memcpy(copy, data, size);
    reseal(copy, size);
    if (memcmp(copy, data, size) != 0)
        reader(input_file(copy, size));
    free(copy);
}

void use_model(const Model *model, uint64_t choice) {
    Error error = {0};
    Machine machine;
    REQUIRE(machine_default(1, &machine, NULL) == SCRAWL_OK);
    int32_t ids[] = {0, model->tokenizer.size - 1, 0};
    Tokens tokens = {.ids = ids, .count = 3, .id_bytes = sizeof ids[0]};
    Evaluation result;
    EvaluateOptions options = {.context = model->settings.context < 2 ? 1 : 2};
    succeeded(evaluate(model, &machine, &tokens, options, &result, &error), &error);

    Export job = {.model = model,
                  .format = choice % 2 ? FORMAT_HF : FORMAT_GGUF,
                  .type = choice % 4 == 2 ? NUMBER_Q8_0 : NUMBER_F32};
    if (succeeded(export_plan(&job, &error), &error))
        succeeded(export_list_tensors(&job, &error), &error);
    arena_free(&job.arena);
}
