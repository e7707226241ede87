/* Progress on standard error: a bar that redraws itself on a terminal, and plain lines elsewhere. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>

#include "base/status.h"

/* Begins a new piece of work, and returns whether standard error is a terminal that can show a bar. */
bool progress_start(bool quiet);

/* Call it as often as you like: a terminal is redrawn ten times a second, and a pipe gets a line for each
 * tenth of the work and at least two a minute. `share` is the work done, from 0 to 1. The text is plain
 * ASCII, and the time left is added to it. */
void progress_update(double share, const char *format, ...) PRINTF_LIKE(2);

/* Takes the bar off the screen, as every message does. The next update brings it back. */
void progress_clear(void);

typedef struct {
    char text[32];
} Duration;

/* "4.2 s", "3 min 05 s" or "2 h 10 min". */
Duration duration(double seconds);

#endif
