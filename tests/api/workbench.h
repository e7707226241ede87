/* A tape made and filled through the public API alone. */
#ifndef API_WORKBENCH_H
#define API_WORKBENCH_H

#include <scrawl.h>

#include "support/arrays.h"
#include "support/expect.h"

typedef struct {
    scrawl_settings *settings;
    scrawl_parameters *parameters;
    scrawl_tape *tape;
} Workbench;

/* The classic preset on one thread, changed by a list such as "heads=2 pos=rope". */
Workbench workbench_open(const char *settings);
void workbench_close(Workbench *bench);

/* Fails the test if planning does. */
void workbench_plan(const Workbench *bench, scrawl_tensor *loss);

/* The message with which planning fails; valid until the next call. */
const char *workbench_refusal(const Workbench *bench);

/* Fills a tensor with normal draws, and returns them. */
Array fill_normal(scrawl_tensor *tensor, uint64_t seed);

#endif
