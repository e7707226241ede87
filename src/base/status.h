/* Making the errors and notes of scrawl/status.h. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include "scrawl/status.h"

typedef scrawl_status Status;
typedef scrawl_error Error;
typedef scrawl_notes Notes;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

void error_set(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3);

/* Fills in `error`, which may be NULL, and has the value `status`: `return FAIL(error, ...);`.
 * A macro, so that static analysis sees that the value is not SCRAWL_OK. */
#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))

#define FAIL_NO_MEMORY(error, what)                                                                          \
    FAIL(error, SCRAWL_NO_MEMORY, "out of memory for %s; close other programs or choose smaller sizes", what)

/* Passes a failure up to the caller. For functions that hold nothing to release. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        Status tried = (call);                                                                               \
        if (tried != SCRAWL_OK)                                                                              \
            return tried;                                                                                    \
    } while (0)

/* Sends a remark to `notes`, which may be NULL. */
void note(const Notes *notes, const char *format, ...) PRINTF_LIKE(2);

#endif
