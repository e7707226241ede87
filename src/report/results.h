/* What a study or an inspection hands back. Both texts are safe to show. */
#ifndef REPORT_RESULTS_H
#define REPORT_RESULTS_H

#include "base/buffer.h"

typedef struct {
    Buffer json, summary;
} Results;

static inline void results_free(Results *results) {
    buffer_free(&results->json);
    buffer_free(&results->summary);
}

/* Gives both texts or neither. */
static inline Status results_check(Results *results, Error *error) {
    if (!results->json.failed && !results->summary.failed)
        return SCRAWL_OK;
    results_free(results);
    return FAIL_NO_MEMORY(error, "the results");
}

#endif
