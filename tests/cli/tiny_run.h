/* Small models for tests of what uses one. */
#ifndef CLI_TINY_RUN_H
#define CLI_TINY_RUN_H

/* Trains a model of context 8 on `unit` repeated, which it learns by heart if that is short, and
 * returns the run's folder: "run" in the test's folder, beside "text.txt". `flags` are for train. */
const char *tiny_run(const char *unit, const char *flags);

/* The number under `key` in a JSON object. */
double number_in_json(const char *json, const char *key);

#endif
