/* Starting from the weights of another model, which is called the base. */
#ifndef RUN_FINE_TUNE_H
#define RUN_FINE_TUNE_H

#include "model/model.h"

/* Gives the settings the base's shape. For a pretrained base, or with `lora`, it also replaces the preset's
 * way of training, which is made for random weights. `name` is the base's, for messages. */
Status fine_tune_settings(const Model *base, const char *name, Settings *settings, const Notes *notes,
                          Error *error);

/* Appends the flags that, beside the same base, give these settings again. `asked` are those of the request.
 */
void fine_tune_write_flags(const Settings *settings, const Settings *asked, bool pretrained, Buffer *command);

/* The model to train: it has those settings and the base's weights. Its vocabulary may be larger. */
Status fine_tune_model(const Model *base, const Settings *settings, const Tokenizer *tokenizer, Model **model,
                       Error *error);

#endif
