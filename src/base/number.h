/* Numbers as text, with a decimal point whatever locale the host program has set. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Reads the whole of `text` as a finite decimal such as 12, -0.5 or 3e-4. */
bool number_parse(const char *text, double *value);

/* Reads the whole of `text` as decimal digits. */
bool number_parse_unsigned(const char *text, uint64_t *value);

typedef struct {
    char text[40];
} NumberText;

/* The fewest digits that number_parse reads back as exactly this finite value. */
NumberText number_format(double value);

#endif
