/* Getting models from Hugging Face's hub, or from the mirror that HF_ENDPOINT names. */
#ifndef CLI_HUB_H
#define CLI_HUB_H

#include <stdbool.h>

#include "base/status.h"

/* Fills the cache of base/hub_name.h with what the library needs to open `name`: the model hf:OWNER/NAME, or
 * the base of a run that was fine-tuned from one. With that at hand, or for any other name, it does nothing
 * and uses no network. */
Status hub_fetch(const char *name, bool quiet, Error *error);

#endif
