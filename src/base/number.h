/* Numbers as text, with a decimal point whatever locale the host program has set. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>

/* Reads the whole of `text` as a finite decimal such as 12, -0.5 or 3e-4. */
bool number_parse(const char *text, double *value);

typedef struct {
    char text[40];
} NumberText;

/* A short text that number_parse reads back as exactly this finite value. */
NumberText number_format(double value);

#endif
