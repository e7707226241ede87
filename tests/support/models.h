/* Small models for tests, and the variants that every test of the model goes through. */
#ifndef SUPPORT_MODELS_H
#define SUPPORT_MODELS_H

#include "model/recorder.h"
#include "step/stepper.h"
#include "support/reference_model.h"
#include "support/tapes.h"

enum { SMALL_VOCABULARY = 7 };

/* Each is a list of settings for small_model. A row here gets the checks of values, gradients,
 * causality and cached decoding. */
extern const char *const model_variants[];
extern const int model_variant_count;

/* Applies settings written as "pos=rope norm=rms". */
void apply_settings(Settings *settings, const char *list);

/* A model over `vocabulary_size` letters, with its initial weights. With `isolate`, the last is the
 * boundary. */
Model *model_of(const Settings *settings, int vocabulary_size);

/* Two layers of width 8 with context 5 and batch 2, changed by two lists of settings. Its weights
 * keep every activation of order one: at 0.02 a wrong gradient would hide in the noise. */
Model *small_model(const char *variant, const char *changes);

/* The logits of a full forward pass on ids [sequences, length, 1]. */
Array model_logits(const Model *model, const Machine *machine, Array ids);

/* Returns the mean loss of a training pass, and leaves its gradient in the model. */
double model_differentiate(const Model *model, const Machine *machine, Array inputs, Array targets);

Stepper *stepper_of(Model *model, const Machine *machine);

/* stepper_gradient on arrays of ids. */
StepResult gradient_step(Stepper *stepper, Array inputs, Array targets, int step);

/* A flat array in the layout of the model's parameters. */
Array flat_array(const Model *model, const float *values);

/* assert_close on each trained parameter's part of two flat arrays. */
void assert_parameters_close(const Model *model, Array actual, Array expected, double tolerance,
                             const char *what);

#endif
