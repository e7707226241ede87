/* Reading a folder in Hugging Face's layout. */
#ifndef INTEROP_IMPORT_H
#define INTEROP_IMPORT_H

#include "interop/config.h"

/* What our exports of characters or bytes call the unknown token, by which they are known again. */
#define UNSEEN_TOKEN "a character that the model never saw"

/* Every weight is a frozen view of the folder's files. Our own export of a model of characters or bytes
 * gives a plain model instead, as it was before. `hub_name` is "hf:OWNER/NAME" or "". */
Status import_model(const char *path, const char *hub_name, Model **model, Error *error);

/* Refuses all that import_model would before it comes to the weights, which need not be there. */
Status import_check(const char *path, Error *error);

/* The weights alone, as a model without a tokenizer. `owner` keeps the mapped files. */
Status import_base(const char *path, Pretrained *owner, Model **model, uint32_t *hash, Error *error);

/* What the files of the importer share. */

/* Refuses a name in the folder that does not lead to a plain file. */
Status import_check_file(const char *path, Error *error);

/* Reads a file of the folder that holds a JSON object. An `optional` one that is missing gives NULL. */
Status import_json(const char *folder, const char *name, bool optional, json_t **json, Error *error);

/* Makes each weight of a declared model a view, after checking its type, shape and values. `hash` is the
 * CRC-32 of the tensors in the order of the architecture's table, so it does not depend on the shards. */
Status import_weights(const char *folder, const Architecture *architecture, Pretrained *owner, Model *model,
                      uint32_t *hash, Error *error);

#endif
