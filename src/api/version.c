#include "scrawl.h"

const char *scrawl_version(void) {
    return SCRAWL_VERSION;
}
