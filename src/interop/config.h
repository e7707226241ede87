/* config.json, in which transformers describes a model, to our settings and back. */
#ifndef INTEROP_CONFIG_H
#define INTEROP_CONFIG_H

#include "base/json.h"
#include "interop/architecture.h"

#define CONFIG_NAME "config.json"

typedef struct {
    const Architecture *architecture;
    Settings settings;
    int vocabulary_size;
} Config;

/* Refuses by name whatever would make transformers compute something else than we do. `name` is the file's,
 * and must be safe to show. */
Status config_read(const json_t *json, const char *name, Config *config, Error *error);

/* All but the ids of special tokens. NULL without memory. */
json_t *config_write(const Config *config);

#endif
