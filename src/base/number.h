/* Numbers as text, with a decimal point whatever locale the host program has set. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* Reads the whole of `text` as a finite decimal such as 12, -0.5 or 3e-4. */
bool number_parse(const char *text, double *value);

/* Reads the whole of `text` as decimal digits. */
bool number_parse_unsigned(const char *text, uint64_t *value);

/* Reads the value of --`name` as a whole number in [min, max], limits that a double holds exactly. */
Status number_parse_flag(const char *name, const char *text, int64_t min, int64_t max, int64_t *value,
                         Error *error);

typedef struct {
    char text[40];
} NumberText;

/* A short text that number_parse reads back as exactly this finite value. */
NumberText number_format(double value);

#endif
