/* Getting models from Hugging Face's hub, or from the mirror that HF_ENDPOINT names. */
#ifndef CLI_HUB_H
#define CLI_HUB_H

#include <stdbool.h>

#include "base/status.h"

/* Brings hf:OWNER/NAME into the cache of base/hub_name.h. If it is there already, or for any other name, this
 * does nothing and uses no network. */
Status hub_fetch(const char *name, bool quiet, Error *error);

#endif
