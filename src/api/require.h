#ifndef API_REQUIRE_H
#define API_REQUIRE_H

#include "base/status.h"

/* Returns from a public function if an argument is NULL, with an error that names them both. */
#define REQUIRE(argument, error)                                                                             \
    TRY((argument) ? SCRAWL_OK                                                                               \
                   : FAIL(error, SCRAWL_BAD_USAGE, "%s: `%s` is NULL; give one", __func__, #argument))

#endif
