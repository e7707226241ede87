/* Names of the form hf:OWNER/NAME. Each stands for one folder of a cache on this machine, which the program
 * fills and the library only reads. The folder appears whole, by one rename, or not at all. */
#ifndef BASE_HUB_NAME_H
#define BASE_HUB_NAME_H

#include "base/file.h"

/* The most bytes in a model's tokenizer.json, and in its other files but the weights. A parsed JSON value
 * takes up to a hundred times the bytes of its text. */
enum { MAX_TOKENIZER_FILE = 64 << 20, MAX_SMALL_FILE = 4 << 20 };

/* What follows "hf:", or NULL for any other name. A file with such a name is written ./hf:... */
const char *hub_repository(const char *name);

/* Whether `text` is safe as one step of both a path and a URL: letters, digits and ._- with no dot first. */
bool hub_is_plain_name(const char *text, size_t length);

/* The folder of hf:OWNER/NAME, whether it exists or not: OWNER/NAME under $SCRAWL_CACHE, or else under
 * $XDG_CACHE_HOME/scrawl or ~/.cache/scrawl. A malformed name is SCRAWL_BAD_USAGE. */
Status hub_folder(const char *name, Path *folder, Error *error);

/* Where a MODEL lies. A path stays as it is. A hub's name gives its folder, and is SCRAWL_IO_FAILED if it has
 * not been downloaded. */
Status hub_resolve(const char *name, Path *path, Error *error);

#endif
